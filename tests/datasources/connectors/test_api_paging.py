"""Page numbers, offsets and cursors: following them, working them out, and what can go wrong on the way."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import SettingsError
from datasources.connectors.http.tally import Tally
from datasources.sources.probe import probe
from tests.support.api_server import Api, Reply, numbered
from tests.support.shop import ANN, counts, failure

PEOPLE = numbered(5)
GRAPHQL = json.dumps({"query": "query ($from: String) { people(first: 2, after: $from) { nodes { email } } }"})


def two_from(start, people=PEOPLE):
    return people[int(start or 0) :][:2]


def following(start):
    return f"c{int(start or 0) + 2}" if int(start or 0) + 2 < len(PEOPLE) else None


def at(call, name):
    return call.query.get(name, "c0")[1:]


def by_page(call, people=PEOPLE, first=1):
    return two_from(2 * (int(call.query.get("page", first)) - first), people)


def graphql(call):
    start = (call.json.get("variables", {}).get("from") or "c0")[1:]
    info = {"hasNextPage": bool(following(start)), "endCursor": f"c{int(start) + 2}"}
    return {"data": {"people": {"nodes": two_from(start), "pageInfo": info}}}


def cursor(name, path):
    return {"cursor_parameter": name, "cursor_path": path}


# Each API's answer, what a person has to type for it, and what Test connection adds.
SHAPES = {
    "bare pages": (by_page, {}, {"page_parameter": "page"}),
    "from zero": (lambda call: by_page(call, first=0), {}, {"page_parameter": "page", "parameters": ["page=0"]}),
    "wordpress": (lambda call: Reply(by_page(call), headers={"X-WP-TotalPages": 3}), {}, {"page_parameter": "page"}),
    "listmonk": (lambda call: {"data": {"results": by_page(call), "total": 5}}, {}, {"page_parameter": "page"}),
    "csv": (
        lambda call: Reply("\n".join(["email", *(one["email"] for one in by_page(call))]), headers={"X-Total": 5}),
        {},
        {"page_parameter": "page"},
    ),
    "mailchimp": (
        lambda call: {"members": two_from(call.query.get("offset")), "total_items": 5},
        {},
        {"offset_parameter": "offset"},
    ),
    "search": (
        lambda call: {"hits": two_from(call.json.get("skip")), "total": 5},
        {"method": "post", "body": '{"skip": 0}'},
        {"offset_parameter": "skip"},
    ),
    "airtable": (
        lambda call: {"records": two_from(start := at(call, "offset")), "offset": following(start)},
        {},
        cursor("offset", "offset"),
    ),
    "intercom": (
        lambda call: {
            "data": two_from(start := at(call, "starting_after")),
            "pages": {"next": following(start) and {"starting_after": following(start)}},
        },
        {},
        cursor("starting_after", "pages.next.starting_after"),
    ),
    "pipedrive": (
        lambda call: {
            "data": two_from(start := at(call, "cursor")),
            "additional_data": {"next_cursor": following(start)},
        },
        {},
        cursor("cursor", "additional_data.next_cursor"),
    ),
    "hubspot": (
        lambda call: {"results": two_from(start := at(call, "after")), "paging": {"next": {"after": following(start)}}},
        {},
        cursor("after", "paging.next.after"),
    ),
    "google": (
        lambda call: {"items": two_from(start := at(call, "pageToken")), "nextPageToken": following(start)},
        {},
        cursor("pageToken", "nextPageToken"),
    ),
    "stripe": (
        lambda call: {"data": two_from(start := call.query.get("starting_after")), "has_more": bool(following(start))},
        {},
        cursor("starting_after", "data.id"),
    ),
    "header": (
        lambda call: Reply(two_from(start := at(call, "cursor")), headers={"X-Next-Cursor": following(start) or ""}),
        {},
        cursor("cursor", "X-Next-Cursor"),
    ),
    "graphql": (
        graphql,
        {"method": "POST", "body": GRAPHQL},
        cursor("variables.from", "data.people.pageInfo.endCursor"),
    ),
    "odata": (
        lambda call: {
            "d": {"results": two_from(start := at(call, "$skiptoken"))}
            | ({"__next": f"?$skiptoken={following(start)}"} if following(start) else {})
        },
        {},
        {},
    ),
    "mailgun": (
        lambda call: {"items": two_from(start := at(call, "a")), "paging": {"next": f"/?a=c{int(start) + 2}"}},
        {},
        {},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_test_connection_works_out_the_paging_under_which_all_is_read(shop, site, shape):
    answer, typed, added = SHAPES[shape]
    source = shop.source(url=Api(site, answer).url, **typed)
    finding = probe(shop.workspace, source.config_with_secrets())
    assert (finding.tone, finding.corrections) == ("success", added) and "next page was read" in finding.text
    assert counts(shop.run(**added)) == {"created": 5}
    assert probe(shop.workspace, shop.source().config_with_secrets()).tone == "success"


@pytest.mark.parametrize(
    ("answer", "typed", "tone", "text"),
    [
        (PEOPLE, {}, "success", "with 5 records."),
        ({"data": PEOPLE, "total": 9}, {}, "warning", "No usual way"),
        (PEOPLE, {"page_parameter": "p"}, "warning", "same as the first"),
        ({"data": PEOPLE, "next_cursor": "a"}, cursor("after", "nxt"), "warning", "more pages"),
    ],
)
def test_test_connection_says_when_it_finds_no_further_page(shop, site, answer, typed, tone, text):
    finding = probe(shop.workspace, shop.source(url=Api(site, lambda _: answer).url, **typed).config_with_secrets())
    assert (finding.tone, finding.corrections) == (tone, {}) and text in finding.text


def test_the_form_is_filled_with_what_was_worked_out(editor, site):
    posted = {"name": "CRM", "connector": "http", "target": "list", "url": Api(site, by_page).url}
    assert 'name="page_parameter" value="page"' in editor.post("/sources/test/", posted).text


def test_the_total_spares_a_request_and_the_rest_of_the_address_stays_as_written(shop, site):
    api = Api(site, lambda call: {"data": by_page(call), "total": 5})
    shop.run(url=f"{api.url}/?sig=a%2Fb;c&page=1", page_parameter="page", parameters=["q=a b&c"])
    assert [request.path for request in site.requests] == [f"/?sig=a%2Fb;c&q=a%20b%26c&page={n}" for n in (1, 2, 3)]


@pytest.mark.parametrize("settings", [{"page_parameter": "p"}, {"offset_parameter": "o"}, cursor("c", "id")], ids=str)
def test_a_server_that_ignores_the_parameter_fails_the_run(shop, site, settings):
    api = Api(site, lambda _: PEOPLE)
    message = failure(shop.run(url=api.url, **settings))
    assert "Page 2: It has the same records" in message and next(iter(settings)) in message and len(api.calls) == 2


def test_a_last_page_that_comes_again_after_the_total_is_harmless(shop, site):
    api = Api(
        site,
        lambda call: {"data": two_from(min(int(at(call, "c")), 4)), "total": 5, "cursor": f"c{2 * len(api.calls)}"},
    )
    assert counts(shop.run(url=api.url, **cursor("c", "cursor"))) == {"created": 5}


def test_an_empty_page_is_passed_if_it_says_that_more_follow_and_no_content_is_the_end(shop, site):
    pages = [{"data": PEOPLE[:2]}, {"data": [], "has_more": True}, {"data": PEOPLE[2:]}, Reply(status=204)]
    api = Api(site, lambda call: pages[int(call.query["page"]) - 1])
    assert counts(shop.run(url=api.url, page_parameter="page")) == {"created": 5}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (Reply("<html>Sorry</html>"), "web page"),
        (Reply(status=404), "404 Not Found"),
        ({"data": PEOPLE[2:], "errors": [{"message": "Bad key s3cret-key"}]}, "“Bad key •••”"),
        ({"data": [], "ok": False, "message": "Expired"}, "“Expired”"),
        ({"detail": "Try later"}, "has no “data”"),
        ({"data": [], "total": 5}, "only 2 came"),
    ],
    ids=range(6),
)
def test_a_fault_half_way_fails_the_run_with_its_cause(shop, site, second, message):
    api = Api(site, lambda call: second if call.query["page"] != "1" else {"data": PEOPLE[:2], "total": 5})
    assert message in failure(shop.run(url=api.url, page_parameter="page", headers={"X-Key": "s3cret-key"}))
    assert shop.list() is None


def test_an_empty_page_of_odata_is_passed_and_an_empty_answer_has_no_records(shop, site):
    pages = {"/": {"value": [], "@odata.nextLink": "/2"}, "/2": {"value": [], "@odata.context": "People"}}
    api = Api(site, lambda call: pages[call.path])
    assert counts(shop.run(url=f"{api.url}/2")) == {}
    pages["/2"]["value"] = PEOPLE
    assert counts(shop.run(url=api.url)) == {"created": 5}


@pytest.mark.parametrize("largest", [0, 10**6])
def test_an_error_in_the_only_page_does_not_pass_for_no_records(shop, site, monkeypatch, largest):
    monkeypatch.setattr("datasources.connectors.http.page._LARGEST_IN_MEMORY", largest)
    api = Api(site, lambda _: {"data": [], "errors": [{"message": "Access denied"}]})
    assert "“Access denied”" in failure(shop.run(url=api.url))
    api.answer = lambda _: {"data": PEOPLE, "errors": [], "error": None}
    assert counts(shop.run()) == {"created": 5}


def test_rate_limits_are_waited_out_within_the_deadline(shop, site, waits, settings):
    refusals = [Reply(status=429, headers={"Retry-After": 90})] * 4 + [{"errors": [{"message": "Rate limit exceeded"}]}]
    api = Api(site, lambda _: refusals.pop(0) if refusals else PEOPLE)
    assert counts(shop.run(url=api.url)) == {"created": 5} and waits == [90, 90, 90, 90, 16]
    refusals.append(Reply(status=429, headers={"X-RateLimit-Reset": settings.FETCH_DEADLINE + 1}))
    assert "too long to wait" in failure(shop.run())


MOVES = {
    "deleted": lambda people: people.pop(0),
    "moved to the end": lambda people: people.append(people.pop(0)),
    "moved to the front": lambda people: people.insert(0, people.pop()),
}


@pytest.mark.parametrize("has_total", [True, False])
@pytest.mark.parametrize("move", MOVES)
def test_no_record_is_lost_when_one_moves_between_pages(shop, site, move, has_total):
    people = numbered(6)

    def answer(call):
        if len(api.calls) == 2:
            MOVES[move](people)
        return {"data": by_page(call, people)} | ({"total": len(people)} if has_total else {})

    api = Api(site, answer)
    assert counts(shop.run(url=api.url, page_parameter="page")) == {"created": len(people)}
    assert set(shop.people()) == {one["email"] for one in people}


def test_new_records_at_the_front_cost_no_second_pass_and_endless_moves_fail(shop, site):
    people, move = numbered(6), lambda: people.insert(0, numbered(1, len(people) + 1)[0])

    def answer(call):
        if call.query["page"] == "2":
            move()
        return {"data": by_page(call, people), "total": len(people)}

    api = Api(site, answer)
    assert counts(shop.run(url=api.url, page_parameter="page")) == {"created": 6, "duplicates": 1}
    assert api.asked("page") == ["1", "2", "3", "4"]
    move = lambda: people.append(people.pop(0))  # noqa: E731
    assert "Records moved between the pages" in failure(shop.run())


@given(st.integers(3, 12), st.integers(1, 3), st.integers(1, 4), st.integers(0, 11), st.integers(0, 12), st.data())
def test_a_pass_that_is_trusted_has_every_record_that_was_there_throughout(count, size, when, origin, to, data):
    records, tally, read = list(range(count)), Tally(None), []
    event = data.draw(st.sampled_from(["delete", "move", "insert"]))
    while page := records[len(read) :][:size]:
        tally.add(page, len(records))
        read += page
        if tally.pages == when and len(read) < len(records):
            taken = 99 if event == "insert" else records.pop(origin % count)
            records[to:to] = [taken] * (event != "delete")
    tally.add([], len(records))
    assert not tally.is_trusted(is_by_position=True) or set(records) - {99} <= set(read)
    tally.close()


@pytest.mark.parametrize(
    ("text", "saved_as", "declared"),
    [
        ("email,city\n{},Plzeň", "windows-1250", "windows-1250"),
        ('[{{"email": "{}", "city": "Plzeň"}}]', "utf-16-le", "utf-16le"),
        ("<a><p><email>{}</email><city>Plzeň</city></p></a>", "iso-8859-2", "ISO-8859-2"),
        (
            '<?xml version="1.0" encoding="iso-8859-2"?><c><email>{}</email><city>Plzeň</city></c>',
            "iso-8859-2",
            "latin1",
        ),
        ("email,city\n{},Plzeň", "utf-8-sig", "ISO-8859-2"),
        ("email,city\n{},Plzeň", "utf-8", "ISO-8859-1"),
        ('[{{"email": "{}", "city": "Plzeň"}}]', "utf-8", "us-ascii"),
    ],
    ids=range(7),
)
def test_the_charset_of_an_answer_is_its_encoding_unless_it_is_a_servers_default(shop, site, text, saved_as, declared):
    reply = Reply(text.format(ANN).encode(saved_as), headers={"Content-Type": f"text/plain; charset={declared}"})
    shop.run(url=Api(site, lambda _: reply).url)
    assert shop.people() == {ANN: {"city": "Plzeň"}}


def test_other_text_than_utf8_under_a_servers_default_charset_fails_and_is_not_garbled(shop, site):
    content = f"email,city\n{ANN},Plzeň".encode("cp1250")
    reply = Reply(content, headers={"Content-Type": "text/csv; charset=ISO-8859-1"})
    assert "not valid utf-8 text. Set the source's `encoding`" in failure(shop.run(url=Api(site, lambda _: reply).url))


def test_the_sources_own_encoding_overrules_the_charset(shop, site):
    reply = Reply(f"email,city\n{ANN},Plzeň".encode("cp1250"), headers={"Content-Type": "text/csv; charset=latin1"})
    shop.run(url=Api(site, lambda _: reply).url, encoding="windows-1250")
    assert shop.people() == {ANN: {"city": "Plzeň"}}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"page_parameter": "p", "offset_parameter": "o"}, "offset_parameter"),
        ({"cursor_parameter": "after"}, "cursor_path"),
        ({"body": "{}"}, "method"),
        ({"method": "post", "body": "{query}"}, "body"),
        ({"since_parameter": "q", "since_format": "updated"}, "since_format"),
        ({"since_parameter": "q", "target": "content"}, "since_parameter"),
        ({"token_url": "https://example.com/token?secret=1", "username": "a"}, "token_url"),
    ],
    ids=range(7),
)
def test_settings_that_cannot_work_are_refused(shop, settings, named):
    with pytest.raises(SettingsError) as refusal:
        shop.source(url="https://example.com/", **settings)
    assert list(refusal.value.messages) == [named]
