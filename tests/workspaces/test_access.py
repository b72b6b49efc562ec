"""Tries every route, so that a new one cannot be forgotten."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from tests.delivery.conftest import feed, item
from tests.support.shop import ANN

PUBLIC = {"healthz", "login", "logout", "first_admin", "message_frame", "unsubscribe_link", "unsubscribe_sample"}
VIEWERS_MAY_POST = {"workspace_switch", "mapping_sample", "mapping_row", "source_preview"}


def patterns(resolver):
    for entry in resolver.url_patterns:
        if not isinstance(entry, URLResolver):
            yield entry
        elif entry.app_name != "admin":
            yield from patterns(entry)


@pytest.fixture
def routes(shop):
    """Each route's name and URL, with this workspace's objects in it."""
    content = f"email,tier,unsubscribed\n{ANN},gold,yes\nbroken,,\n"
    run, _ = shop.run(content), shop.analyse(content)
    objects = {
        "sources": run.source,
        "runs": run,
        "products": shop.run("id\na\n", "Goods", target="table") and shop.workspace.tables.get(),
        "content": shop.run([{"a": 1}], "News", target="content").source,
        "lists": shop.list(),
        "recipients": shop.recipient(ANN),
        "workspaces": shop.workspace,
        "feeds": shop.run(feed(item(ANN)), "Orders", target="delivery").source,
        "sends": (send := shop.send(transactional=True)),
        "campaigns": send.campaign,
        "messages": send.messages.get(),
    }
    found = []
    for entry in patterns(get_resolver()):
        if entry.name not in PUBLIC:
            owners = {"pk": str(entry.pattern).partition("/")[0], "recipient_pk": "recipients"}
            arguments = {
                name: objects[owners[name]].pk if name in owners else "tier" for name in entry.pattern.converters
            }
            found.append((entry.name, reverse(entry.name, kwargs=arguments) + "?key=a" * (entry.name == "table_row")))
    return found


def test_nothing_opens_without_logging_in(routes):
    for _, url in routes:
        assert Client().post(url).url.startswith("/login/"), url
        assert Client().get(url).status_code in (302, 405), url


def test_another_workspaces_objects_are_not_found_and_not_listed(routes, outsider):
    for _, url in routes:
        if re.search(r"\d|tier", url):
            assert outsider.post(url).status_code == 404, url
            assert outsider.get(url).status_code in (404, 405), url
        else:
            assert not re.search(b"People|ann@|>tier<|Goods|News", outsider.get(url).getvalue()), url


def test_a_viewer_changes_and_exports_nothing(routes, viewer):
    for name, url in routes:
        assert (viewer.post(url).status_code == 403) == (name not in VIEWERS_MAY_POST), url
        assert not url.endswith((".csv", ".json")) or viewer.get(url).status_code == 403, url


def test_every_page_opens_under_the_policy_without_writing(routes, owner):
    for _, url in routes:
        with CaptureQueriesContext(connection) as queries:
            page = owner.get(url)
            body = page.getvalue()
        assert page.status_code in (200, 405), url
        assert "default-src 'self'" in page["Content-Security-Policy"]
        assert not re.search(rb" style=|<script>| on[a-z]+=", body), url
        assert not [query for query in queries if re.match("BEGIN|INSERT|UPDATE|DELETE", query["sql"])], url


def test_an_empty_post_is_never_a_server_error(routes, owner):
    for name, url in sorted(routes, key=lambda route: ("delete" in route[0], "erase" in route[0])):
        assert owner.post(url).status_code in (200, 302, 404), name
