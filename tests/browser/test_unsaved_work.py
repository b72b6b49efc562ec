from playwright.sync_api import expect


def wait_for_the_editor(page, status):
    """A draft or preview that was posted during the new login would have the old token."""
    expect(page.locator("#draft-status")).to_have_text(status, timeout=30_000)
    expect(page.locator(".htmx-request")).to_have_count(0, timeout=30_000)


def test_what_was_typed_outlasts_display_structure_and_the_session(page, installation):
    first = installation.file("first.csv", "email,town\nann@example.com,Brno\nbo@example.com,Praha\n")
    installation.call("load", first, "--list", "People")
    page.goto("/sources/1/mapping/")
    page.get_by_role("button", name="Display structure").click()
    field = page.locator("[name=r1-field]")
    field.select_option("company")
    second = installation.file("second.csv", "email,town,tier\nann@example.com,Brno,gold\nbo@example.com,Praha,\n")
    page.get_by_label("Use another file").set_input_files(second)
    expect(page.locator("#rows")).to_contain_text("gold")
    expect(field).to_have_value("company")

    with page.expect_event("dialog") as asked:
        page.evaluate("window.open('/', '_self')")
    assert asked.value.type == "beforeunload"
    page.get_by_role("link", name="Lists").click()
    page.locator("main").get_by_role("link", name="People", exact=True).click()
    page.get_by_text("Filter by conditions").click()
    page.get_by_label("About").select_option("field:city")
    page.get_by_label("Value").fill("Brno")
    page.get_by_role("link", name="Write to this list").click()
    page.get_by_role("link", name="Your own HTML").click()
    expect(page.get_by_label("Value").first).to_have_value("Brno")

    for label, text in {"Name": "Brno", "From": "news@shop.example", "Subject": "Hi"}.items():
        page.get_by_label(label, exact=True).fill(text)
    wait_for_the_editor(page, "Draft kept")
    page.context.clear_cookies(name="sessionid")
    page.get_by_label("HTML", exact=True).fill("Hi")
    wait_for_the_editor(page, "The draft could not be kept.")
    page.get_by_role("button", name="Save").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Log in again").click()
    opened.value.get_by_label("Email").fill("owner@example.com")
    opened.value.get_by_label("Password").fill("a long pass phrase")
    opened.value.get_by_role("button", name="Log in").click()
    expect(opened.value.get_by_role("heading", name="Overview")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The campaign is saved.")).to_be_visible()
