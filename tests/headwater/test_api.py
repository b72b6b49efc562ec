import io
import os
import subprocess
import sys

import pytest
from django.test import Client

from core.jobs.runner import see_through
from delivery.models import Send
from tests.delivery.conftest import people
from tests.settings import ON_POSTGRESQL
from tests.support.everything import one_of_everything
from tests.support.shop import ANN, BO, work_off_the_queue
from workspaces.models import Role
from workspaces.team import create_token


class Program:
    def __init__(self, workspace):
        self.token = create_token(workspace, "Shop", Role.ADMIN, "test")
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"}, enforce_csrf_checks=True)

    def __call__(self, method, path, body=None, status=200):
        answer = getattr(self.client, method)(f"/api/v1{path}", body, content_type="application/json")
        assert answer.status_code == status, answer.text
        return answer.json() if answer.content else None

    def push(self, source, content, query=""):
        file = {"file": io.BytesIO(content.encode())}
        run = self.client.post(f"/api/v1/sources/{source['id']}/files{query}", file).json()
        work_off_the_queue()
        return self("get", f"/runs/{run['id']}")

    def everything(self, path):
        page = {"next": ""}
        while page["next"] is not None:
            page = self("get", path, {"limit": 2, "cursor": page["next"]})
            yield from page["items"]


@pytest.fixture
def api(shop):
    return Program(shop.workspace)


def test_a_source_is_validated_as_in_the_form_and_keeps_its_secrets(api, site):
    refusal = api("post", "/sources", {"name": "CRM", "schedule": "often", "colour": 1}, 400)
    assert refusal["fields"].keys() == {"schedule", "colour"}
    site.login, site.pages["/c?key=t0ken"] = "export:s3cret", people(1)
    given = {"name": "CRM", "url": f"{site.url}/c?key=t0ken", "username": "export", "password": "s3cret"}
    source = api("post", "/sources", given, 201)
    changed = api("patch", f"/sources/{source['id']}", source["settings"] | {"into": "People"})
    assert "s3cret" not in str(changed) and "t0ken" not in str(changed)
    assert "post it to" in api("post", f"/sources/{source['id']}/runs", people(3), 400)["detail"]
    run = api("post", f"/sources/{source['id']}/runs", status=202)
    work_off_the_queue()
    assert api("get", f"/runs/{run['id']}")["counts"]["created"] == api("get", "/lists")["items"][0]["size"] == 1


def test_another_target_is_refused_until_the_request_says_what_becomes_of_the_mapping(shop, api):
    path = f"/sources/{shop.source(mapping={'email': 'Mail', 'city': 'Town'}).pk}"
    assert "`mapping`" in api("patch", path, {"target": "unsubscribes"}, 400)["fields"]["target"]
    assert shop.source().mapping == {"email": "Mail", "city": "Town"}
    api("patch", path, {"target": "unsubscribes", "mapping": {"email": "Mail"}})
    assert shop.source().mapping == {"email": "Mail"}
    api("patch", path, {"target": "events", "mapping": None})
    api("patch", path, {"target": "list"})
    assert (shop.source().config["target"], shop.source().mapping) == ("list", None)


def test_a_pushed_file_is_previewed_held_approved_and_undone(shop, api):
    source = api("post", "/sources", {"name": "People", "dataset": "full"}, 201)
    assert api.push(source, people(20), "?dry_run=true")["status"] == "previewed"
    first = api.push(source, people(20) + "broken\n")
    assert [one["position"] for one in api.everything(f"/runs/{first['id']}/problems")] == [22]
    held = api.push(source, people(2))
    assert (held["status"], "would remove 18" in held["holds"][0]) == ("held", True)
    for action, size in (("approve", 2), ("undo", 20)):
        api("post", f"/runs/{held['id']}/{action}", status=202)
        work_off_the_queue()
        assert len(shop.people()) == size
    assert api("get", f"/runs/{held['id']}/undo")["report"] == ["Returned to the list: 18."]
    assert [run["status"] for run in api.everything("/runs")] == ["undone", "succeeded", "previewed"]


def test_recipients_are_validated_as_in_the_form_and_an_opt_out_stays(shop, api):
    members = f"/lists/{api('post', '/lists', {'name': 'People'}, 201)['id']}/recipients"
    wrong = {"email": "ann@", "fields": {"birthdate": "01/02/1990", "shoe": 4}}
    assert api("post", members, wrong, 400)["fields"].keys() == {"email", "birthdate", "shoe"}
    api("post", "/unsubscribes", {"email": ANN.upper()}, 204)
    ann = api("post", members, {"email": ANN, "fields": {"top_brands": ["a", 1], "bonus_points": 2.5, "city": "Brno"}})
    changed = api("patch", f"/recipients/{ann['id']}", {"email": BO, "fields": {"city": None, "subscribed": True}})
    assert changed == ann | {"email": BO, "fields": {"top_brands": ["a", 1], "bonus_points": 2.5, "subscribed": True}}
    assert (changed["unsubscribed"], api("get", "/recipients", {"email": BO})["items"]) == (True, [changed])
    api("post", "/unsubscribes/lift", {"email": BO, "reason": "Asked by phone"}, 204)
    assert [(one["email"], one["origins"]) for one in api.everything("/unsubscribes")] == [
        (ANN, ["the API token “Shop”"])
    ]
    api("delete", f"{members}/{ann['id']}", status=204)
    assert shop.people() == {}


def test_a_cursor_neither_repeats_nor_skips_when_rows_come_and_go(shop, api):
    shop.run(people(5))
    shop.run("id,price\n" + "".join(f"{n},{n}.5\n" for n in range(5)), "Goods", target="table")
    members = api.everything(f"/lists/{shop.list().pk}/recipients")
    seen = [next(members)["email"], next(members)["email"]]
    shop.recipient(seen[0]).delete()
    assert [*seen, *(one["email"] for one in members)] == people(5).split()[1:]
    [table] = api.everything("/tables")
    assert list(api.everything(f"/tables/{table['id']}/rows")) == [{"id": str(n), "price": n + 0.5} for n in range(5)]
    assert "cursor" in api("get", "/recipients", {"cursor": "MQ=="}, 400)["detail"]


def test_a_request_to_send_can_be_repeated_safely(shop, api, mail):
    shop.run(people(2))
    shop.campaign(schedule="0 9 * * *")
    [campaign] = api.everything("/campaigns")
    path = f"/campaigns/{campaign['id']}/sends?after={campaign['latest_send']}"
    send = api("post", path, status=202)
    assert [api("post", f"/sends/{send['id']}/{act}")["status"] for act in ("pause", "resume")] == [
        "paused",
        "refreshing",
    ]
    see_through(Send.objects.get())
    assert api("post", path, status=202)["counts"]["sent"] == len(mail.received) == 2
    assert [one["status"] for one in api.everything(f"/sends/{send['id']}/messages")] == ["sent", "sent"]


@pytest.mark.parametrize("body", ['{"name": "a\\u0000"}', '{"name": "\\ud800"}', '{"name": NaN}', "[" * 5000, "{"])
def test_a_body_that_cannot_be_stored_is_refused(api, body):
    assert "detail" in api("post", "/sources", body, 400)


def test_the_reference_lists_every_route(client):
    page, paths = client.get("/api/v1/docs").text, client.get("/api/v1/openapi.json").json()["paths"]
    assert len(paths) > 20 and all(path.removeprefix("/api/v1") in page for path in paths)


@pytest.mark.skipif(not ON_POSTGRESQL, reason="for the round on PostgreSQL, which refuses more values")
def test_no_generated_request_is_a_server_error(shop, api, command, tmp_path):
    """Only the web server runs, so no source that this makes is ever fetched. API_EXAMPLES asks for more."""
    ids = {f"{name[:-1]}_id": one.pk for name, one in one_of_everything(shop).items()}
    ids["table_id"] = ids["product_id"]
    parameters = "".join(f'"path.{name}" = {pk}\n' for name, pk in ids.items())
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{parameters}")
    server = command.serve("--only", "web")
    options = [
        "--checks",
        "not_a_server_error",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
        "--exclude-method",
        "DELETE",
    ]
    options += ["--exclude-path-regex", "erase", "--max-examples", os.environ.get("API_EXAMPLES", "5")]
    run = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json", *options]
    result = subprocess.run(
        [*run, "-H", f"Authorization: Bearer {api.token}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, "Traceback" in server.errors()) == (0, False), (
        result.stdout + result.stderr + server.errors()
    )
    assert "generated" in result.stdout
