from django.test import Client

from tests.support.shop import Shop
from workspaces.accounts import first_admin_path
from workspaces.models import User

ACCOUNT = {"email": "Owner@Example.com", "password": "a long pass phrase"}


def log_in(email, password):
    return Client().post("/login/", {"username": email, "password": password}).status_code


def test_the_link_creates_one_admin_and_leads_into_its_workspace(shop, client):
    link = first_admin_path(Shop("Sample").workspace)
    assert client.get(link.replace(":", ":x", 1)).status_code == 404
    assert "too short" in client.post(link, ACCOUNT | {"password": "short"}).text
    assert "<strong>Sample</strong>" in client.post(link, ACCOUNT, follow=True).text
    assert Client().post(link, ACCOUNT | {"email": "second@example.com"}).status_code == 404
    assert first_admin_path(shop.workspace) is None
    Shop("Made later")
    assert [member.is_admin for member in User.objects.get().memberships.all()] == [True] * 3
    client.post(f"/workspaces/{shop.workspace.pk}/switch/")
    assert "<strong>Default</strong>" in client.get("/sources/").text


def test_logging_in_ignores_the_addresss_case_and_is_rate_limited(shop):
    User.objects.create_user(**ACCOUNT)
    assert log_in("OWNER@example.com", ACCOUNT["password"]) == 302
    for attempt in range(10):
        log_in("owner@example.com".title() if attempt % 2 else "owner@example.com", "wrong")
    assert log_in("owner@example.com", ACCOUNT["password"]) == 429


def test_someone_in_no_workspace_is_told_so(support):
    assert "You are in no workspace" in support.get("/sources/").text


def test_support_can_add_a_member(shop, support):
    passwords = dict.fromkeys(["password1", "password2"], ACCOUNT["password"])
    membership = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-workspace": shop.workspace.pk, "0-role": 1}
    data = {"email": "New@example.com", **passwords} | {
        f"memberships-{name}": value for name, value in membership.items()
    }
    assert support.post("/admin/workspaces/user/add/", data).status_code == 302
    assert shop.workspace.activities.get().text == "Made new@example.com viewer."
    assert (shop.workspace.members.get().user.email, log_in("new@example.com", ACCOUNT["password"])) == (
        "new@example.com",
        302,
    )
