"""Each ready-made source, against a stand-in with its platform's traps."""

import json

import httpx
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from core.errors import SettingsError, UserError
from core.outbound import http
from datasources.platforms.base import NeedsChoice
from datasources.platforms.connecting import connect
from datasources.sources.saving import definition_of
from products.rows import Rows
from recipients.mailable import may_be_mailed
from tests.support.platforms import LONG_AGO, FileHosts, MailchimpAccount, ShopifyStore, WooShop, change
from tests.support.shop import ANN, BO, CY, counts, failure, work_off_the_queue

DEE, EVE, FAY = "dee@example.com", "eve@example.com", "fay@example.com"


def set_up(shop, platform, **given):
    connected = connect(shop.workspace, platform, {"name": "Shop", **given}, "test")
    work_off_the_queue()
    for source in connected.sources:
        run = source.run_set.get()
        assert (source.name, run.status, run.message, run.all_counts["invalid_values"]) == (
            source.name,
            "succeeded",
            "",
            0,
        )
        assert not [text for text in run.warnings if "New in the input" in text]
        assert source.next_run_at
    return connected


def mailed(shop):
    return sorted(shop.workspace.recipients.filter(may_be_mailed(shop.workspace)).values_list("email", flat=True))


def events(shop):
    return list(shop.workspace.events.order_by("key").values_list("name", flat=True))


def products(shop):
    return [row for _, row in Rows(shop.workspace.tables.get())]


@pytest.fixture
def woo(site):
    return WooShop(site)


def set_up_woo(shop, woo, **given):
    return set_up(
        shop, "woocommerce", url=f"{woo.url}/wp-admin/admin.php", username="ck_1", password="cs_secret", **given
    )


def test_woocommerce_gives_customers_guests_orders_and_products(shop, woo):
    woo.customer(ANN), woo.customer(BO), woo.customer(DEE), woo.customer("boss@example.com", role="administrator")
    woo.order(ANN, customer_id=1), woo.order(CY), woo.order(CY, status="shipped"), woo.order(CY, status="failed")
    woo.product("Tea", on_sale=True, price="9.90", images=[{"src": "https://shop.example/t.jpg"}])
    woo.product("Draft", status="draft"), woo.product("Cups", regular_price="", on_sale=True, stock_status="outofstock")
    connected = set_up_woo(shop, woo)
    people = shop.people("Shop customers")
    assert {email: fields["first_name"] for email, fields in people.items()} == {
        ANN: "Ann",
        BO: "Ann",
        CY: "Guest",
        DEE: "Ann",
    }
    assert mailed(shop) == [] and "recorded yes" in connected.warnings[0]
    assert events(shop) == ["purchase", "purchase", "purchase", "unpaid order"]
    order = shop.recipient(ANN).events.get()
    assert (order.time.isoformat(), order.properties["total"]) == ("2024-03-01T09:30:00+00:00", 25)
    assert order.properties["lines"] == [
        {"product_id": "1", "sku": "007", "name": "Tea", "quantity": 2, "price": 12.5, "total": 25}
    ]
    shown = ("title", "description", "price", "sale_price", "currency", "availability")
    assert [[row.get(name) for name in shown] for row in products(shop)] == [
        ["Tea", "Green", 12.5, 9.9, "EUR", "in_stock"],
        ["Cups", "Green", 12.5, None, "EUR", "out_of_stock"],
    ]
    assert "cs_secret" not in str([(one.settings, one.secrets) for one in connected.sources])


def test_a_woocommerce_order_stops_counting_when_it_is_cancelled_refunded_or_binned(shop, woo):
    orders = [woo.order(ANN) for _ in range(5)]
    set_up_woo(shop, woo)
    change(orders[0], status="cancelled"), change(orders[1], status="refunded"), change(orders[4], status="trash")
    change(orders[2], refunds=[{"id": 1, "total": "-10.10"}])
    run = shop.sync(name="Shop orders")
    assert run.changes_since and counts(run) == {"updated": 3}
    assert events(shop) == ["cancelled order", "refunded order", "purchase", "purchase", "purchase"]
    assert shop.workspace.events.get(key__endswith="/3").properties["total"] == 14.9
    assert counts(shop.sync(name="Shop orders", full_every=0)) == {"unchanged": 4, "removed": 1}


def test_a_woocommerce_order_that_is_cancelled_and_loses_its_address_stops_counting(shop, woo):
    order = woo.order(ANN)
    set_up_woo(shop, woo)
    change(order, status="cancelled", billing=order["billing"] | {"email": ""})
    run = shop.sync(name="Shop orders")
    assert (counts(run), run.warnings, events(shop)) == ({"updated": 1}, [], ["cancelled order"])


def test_woocommerce_consent_is_read_where_the_shop_keeps_it(shop, woo):
    ann = woo.customer(ANN, news="yes")
    woo.customer(BO), woo.customer(EVE)
    old = woo.order(CY, meta={"news": "1"})
    woo.order(DEE), woo.order(EVE, customer_id=3, meta={"news": "on"})
    set_up_woo(shop, woo, consent_key="news")
    assert mailed(shop) == [ANN, CY, EVE]
    ann["meta_data"][0]["value"] = "no"
    later = woo.order(CY, meta={"news": "0"}, date_created_gmt="2024-05-01T09:30:00")
    change(later)
    shop.sync(name="Shop customers"), shop.sync(name="Shop guests and buyers")
    assert mailed(shop) == [EVE]
    later["changed"] = old["changed"]
    change(old, status="refunded")
    assert shop.sync(name="Shop guests and buyers").status == "succeeded" and mailed(shop) == [EVE]


def test_a_wrong_key_or_a_taken_name_makes_nothing(shop, woo):
    with pytest.raises(UserError, match=r"401 Unauthorized\. Check the key"):
        connect(
            shop.workspace, "woocommerce", {"name": "Shop", "url": woo.url, "username": "ck_1", "password": "x"}, ""
        )
    shop.source("Shop orders")
    with pytest.raises(SettingsError, match="“Shop orders” already"):
        set_up_woo(shop, woo)
    assert (shop.workspace.connections.count(), shop.workspace.sources.count()) == (0, 1)


def test_a_second_set_up_shares_the_connection(shop, woo):
    set_up_woo(shop, woo), set_up_woo(shop, woo, name="Again")
    assert (shop.workspace.connections.count(), shop.workspace.sources.count()) == (1, 8)


@pytest.fixture
def store(site):
    return ShopifyStore(site)


def test_shopify_gives_consent_orders_and_products_through_its_throttle(shop, store, waits):
    states = {ANN: "SUBSCRIBED", BO: "NOT_SUBSCRIBED", CY: "UNSUBSCRIBED", DEE: "PENDING", EVE: "INVALID", None: ""}
    for email, state in states.items():
        store.customer(email, state)
    store.order(ANN), store.order(FAY), store.order(ANN, test=True), store.order(ANN, days_ago=90)
    store.product("Tea"), store.product("Draft", status="draft"), store.product("Cups", tracksInventory=False)
    connected = set_up(shop, "shopify", url=store.url, username="app", password="shpss_secret")
    assert (mailed(shop), shop.opted_out()) == ([ANN], [CY])
    assert shop.people("Shop customers")[ANN].items() >= {"tags": ["VIP"], "client_id": "7000000000001"}.items()
    assert events(shop) == ["purchase", "purchase", "test order"] and "60 days" in connected.warnings[0]
    assert [(row["title"], row["price"], row["availability"]) for row in products(shop)] == [
        ("Tea", 12.5, "out_of_stock"),
        ("Cups", 12.5, "in_stock"),
    ]
    assert set(waits) == {2} and store.tokens_issued == 1


def test_shopify_gives_an_orders_lines_and_the_sale_of_a_products_cheapest_variant(shop, store):
    lines = [store.line("Tea", 3, "1.1", "7000000000001", "007"), store.line("Wrapping", 1, "2.0")]
    store.order(ANN, lines=lines)
    tea = store.product("Tea", [("20.00", "30.00"), ("9.90", "12.500")])
    store.product("Cups", [("5.00", None), ("8.00", "10.00")])
    store.product("Pots", [("7.00", "0.00")]), store.product("Mugs", [("7.00", "7.00")])
    set_up(shop, "shopify", url=store.url, password="shpat_old")
    assert shop.recipient(ANN).events.get().properties["lines"] == [
        {"product_id": "7000000000001", "sku": "007", "name": "Tea", "quantity": 3, "price": 1.1, "total": 3.3},
        {"sku": None, "name": "Wrapping", "quantity": 1, "price": 2, "total": 2},
    ]

    def prices():
        return [(row["price"], row["sale_price"]) for row in products(shop)]

    assert prices() == [(12.5, 9.9), (5, None), (7, None), (7, None)]
    tea["variants"]["nodes"][1]["compareAtPrice"] = None
    shop.sync(name="Shop products")
    assert prices()[0] == (9.9, None)


def test_shopify_opt_outs_arrive_without_a_change_and_old_orders_stay(shop, store):
    store.scopes.append("read_all_orders")
    ann, orders = store.customer(ANN, "SUBSCRIBED"), [store.order(ANN, days_ago=days) for days in (90, 1, 1, 1, 1)]
    assert set_up(shop, "shopify", url=store.url, password="shpat_old").warnings == []
    ann["defaultEmailAddress"]["marketingState"] = "UNSUBSCRIBED"
    shop.sync(name="Shop customers")
    assert mailed(shop) == []
    change(orders[1], cancelledAt="2025-01-01T00:00:00Z"), change(orders[2], displayFinancialStatus="REFUNDED")
    change(orders[3], displayFinancialStatus="PARTIALLY_REFUNDED")
    assert counts(shop.sync(name="Shop orders")) == {"updated": 3}
    assert store.searches[-1][1].startswith("updated_at:>'") and store.searches[-1][1].endswith("Z' id:>7000000000003")
    for order in orders:
        order["changed"] = LONG_AGO
    assert (quiet := shop.sync(name="Shop orders")).changes_since and counts(quiet) == {}
    store.scopes.pop()
    assert counts(shop.sync(name="Shop orders", full_every=0)) == {"unchanged": 4}
    assert events(shop) == ["purchase", "cancelled order", "refunded order", "purchase", "purchase"]


@pytest.fixture
def account(site):
    return MailchimpAccount(site)


def sync_all(shop):
    return {shop.sync(name=source.name).status for source in shop.workspace.sources.order_by("pk")}


def test_mailchimp_gives_members_and_every_opt_out_with_its_kind(shop, account):
    ann, bo = account.member(ANN, tags=["VIP", "Tea, green"]), account.member(BO)
    account.member(CY, "unsubscribed"), account.member(DEE, "cleaned"), account.member(EVE, "transactional")
    account.member(FAY, "pending"), account.member("gone@example.com", "archived")
    set_up(shop, "mailchimp", url=account.url, password="key-us21")
    assert mailed(shop) == [ANN, BO]
    assert set(shop.workspace.opt_outs.values_list("email", "kind")) == {(CY, "unsubscribed"), (DEE, "bounced")}
    assert shop.people("Shop members")[ANN]["tags"] == ["VIP", "Tea, green"]
    assert shop.workspace.consents.get(email=ANN).stated_at.isoformat() == "2024-03-01T09:30:00+00:00"
    # Neither counts as a change of the member.
    ann["status"] = "unsubscribed"
    bo.update(status="archived", unsubscribe_reason="Too often")
    assert sync_all(shop) <= {"succeeded", "unchanged"} and mailed(shop) == []
    assert "since_last_changed" in account.calls[-1].query


def test_someone_who_has_just_left_on_the_platform_is_not_mailed(shop, account, mail):
    ann, _ = account.member(ANN), account.member(BO)
    set_up(shop, "mailchimp", url=account.url, password="key-us21")
    ann["status"] = "unsubscribed"
    assert (shop.send(list="Shop members").status, mail.addresses) == ("sent", [BO])


def test_mailchimp_asks_which_audience_and_holds_for_gdpr_permissions(shop, account):
    account.audiences["b2"] = "Staff"
    account.member(ANN, marketing_permissions=[{"text": "Email", "enabled": False}])
    given = {"name": "Shop", "url": account.url, "password": "key-us21"}
    with pytest.raises(NeedsChoice) as question:
        connect(shop.workspace, "mailchimp", given, "test")
    assert question.value.choices == {"a1": "Newsletter", "b2": "Staff"}
    members = connect(shop.workspace, "mailchimp", given | {"audience": "a1"}, "test").sources[-1]
    work_off_the_queue()
    assert "looks like consent" in members.run_set.get(status="held").message


@pytest.fixture
def hosts(site, monkeypatch):
    """Every request goes to the stand-in, whichever host it names."""
    send = http._Transport.handle_request

    def to_the_stand_in(transport, request):
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=site.port)
        return send(transport, httpx.Request(request.method, url, headers=request.headers, content=request.read()))

    monkeypatch.setattr(http._Transport, "handle_request", to_the_stand_in)
    made = FileHosts(site)
    made.tabs = {
        "0": ("Notes", [["note"], ["Hi"]]),
        "77": ("Ann's list", [["email", "city"], [ANN, "Brno"], [BO, "Zlín"]]),
    }
    made.file = f"email,city\n{ANN},Brno\n"
    return made


SHEET = "https://docs.google.com/spreadsheets/d/1AbC"


@pytest.mark.parametrize("ending", ["/edit#gid=77", "/edit?usp=sharing&gid=77", "/edit?gid=77#gid=77"])
def test_a_sheets_link_gives_its_tab(shop, hosts, ending):
    [source] = set_up(shop, "google_sheets", url=SHEET + ending).sources
    assert list(shop.people("Shop")) == [ANN, BO] and definition_of(source)["url"] == f"{SHEET}/edit#gid=77"
    del hosts.tabs["77"]
    assert "The tab may have been deleted" in failure(shop.sync(name="Shop"))


@pytest.mark.parametrize(
    ("platform", "url"),
    [
        ("google_sheets", f"{SHEET}/edit#gid=77"),
        ("dropbox", "https://www.dropbox.com/scl/fi/abc/people.csv?rlkey=k3y&st=1&dl=0"),
        ("google_drive", "https://drive.google.com/file/d/1AbC/view?usp=sharing"),
        ("google_drive", "https://drive.google.com/open?id=1AbC"),
    ],
)
def test_a_share_link_gives_the_file_until_it_is_no_longer_shared(shop, hosts, platform, url):
    [source] = set_up(shop, platform, url=url).sources
    source.refresh_from_db()
    assert shop.people("Shop")[ANN] == {"city": "Brno"} and source.mapping and "k3y" not in str(source.settings)
    hosts.is_shared = False
    message = failure(shop.sync(name="Shop"))
    assert "web page instead of the file" in message and "link" in message and "user name" not in message


@pytest.mark.parametrize(
    ("url", "message"), [("https://drive.google.com/drive/folders/1AbC", "folder"), ("people.csv", "not a link")]
)
def test_what_is_no_link_of_a_file_is_refused_unasked(shop, hosts, url, message):
    with pytest.raises(SettingsError, match=message):
        set_up(shop, "google_drive", url=url)
    assert hosts.calls == []


@pytest.fixture(scope="module")
def key_pair():
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return pem.decode(), key.public_key()


def test_a_private_sheet_is_read_through_a_service_account(shop, hosts, key_pair):
    private_key, hosts.public_key = key_pair
    account = {"client_email": "reader@project.example", "private_key": private_key}
    account["token_uri"] = "https://oauth2.googleapis.com/token"
    set_up(shop, "google_sheets", url=f"{SHEET}/edit#gid=77", service_account=json.dumps(account))
    hosts.tabs["77"][1][2][1] = ""
    run = shop.sync(name="Shop")
    assert (counts(run), run.warnings, shop.people("Shop")[BO]) == ({"updated": 1, "unchanged": 1}, [], {})
    hosts.is_shared = False
    assert "Share the sheet with reader@project.example" in failure(shop.sync(name="Shop"))


def test_snowflake_gives_a_table_or_query_and_then_its_changes(shop, key_pair):
    fakesnow, connector = pytest.importorskip("fakesnow"), pytest.importorskip("snowflake.connector")
    with fakesnow.patch():
        run = connector.connect(database="SALES", schema="CRM").cursor().execute
        run('CREATE TABLE people (no NUMBER, email VARCHAR, "city" VARCHAR, extra VARIANT, changed TIMESTAMP_NTZ)')
        run(f"""INSERT INTO people SELECT 1, '{ANN}', 'Brno', PARSE_JSON('{{"a": 1}}'), '2024-03-01'""")
        run(f"INSERT INTO people SELECT 2, '{BO}', 'Zlín', NULL, '2024-03-01'")
        given = {"account": "org-acct", "username": "reader", "private_key": key_pair[0], "database": "SALES"}
        with pytest.raises(NeedsChoice) as question:
            set_up(shop, "snowflake", **given)
        assert list(question.value.choices) == ["CRM.PEOPLE"]
        with pytest.raises(NeedsChoice, match="tells rows apart"):
            set_up(shop, "snowflake", **given, table="CRM.PEOPLE")
        set_up(shop, "snowflake", **given, table="CRM.PEOPLE", key="NO", since_column="changed")
        assert [shop.people("Shop")[ANN].get(name) for name in ("city", "extra_a")] == ["Brno", 1]
        login = connector.connect.call_args.kwargs
        assert isinstance(login["private_key"], bytes) and "password" not in login
        run("UPDATE people SET \"city\" = 'Linz', changed = CURRENT_TIMESTAMP WHERE no = 2")
        assert counts(shop.sync(name="Shop")) == {"updated": 1}
        set_up(shop, "snowflake", **given, name="Query", query="SELECT no AS id, email FROM crm.people WHERE no = 1")
        assert list(shop.people("Query")) == [ANN]
        assert "private key cannot be read" in failure(shop.sync(name="Shop", private_key=key_pair[0][:99]))
