import re
import subprocess
from contextlib import closing

import pytest
from django.urls import reverse

from core.errors import SettingsError
from datasources.connectors.database import tls
from datasources.sources.saving import definition_of, save_source, whole_definition
from tests.support.forms import form_data
from tests.support.remote_folders import SftpExports
from tests.support.services import wait_until
from tests.support.shop import ANN, counts, failure
from tests.support.ssh_server import SshServer
from tests.support.warehouses import PASSWORD, USER


@pytest.fixture
def public(monkeypatch):
    """Loopback counts as a public address."""
    monkeypatch.setattr(tls, "is_permitted", lambda *_: True)


def customers(warehouse, host="localhost", options=""):
    return warehouse.settings | {"table": "customers", "url": warehouse.url(host=host) + options}


def fingerprint_line(server):
    command = ["openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", server.authority.with_name("server.pem")]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def fingerprint(server):
    return fingerprint_line(server).partition("=")[2].strip().replace(":", "")


def test_a_public_server_is_verified_and_the_error_names_the_ways_out(shop, warehouse, public, monkeypatch, waits):
    message = failure(shop.run(**customers(warehouse)))
    assert "cannot be trusted" in message and "`authority`" in message and "`trust_first_certificate`" in message
    assert waits == []
    monkeypatch.setenv("SSL_CERT_FILE", str(warehouse.server.authority))
    assert counts(shop.run()) == {"created": 2}
    assert "name that it was issued for" in failure(shop.run(**customers(warehouse, "127.0.0.1")))
    assert counts(shop.run(**customers(warehouse, "127.0.0.1", "?sslmode=require"))) == {"unchanged": 2}


@pytest.mark.parametrize("options", ["", "?sslmode=require"])
def test_a_given_authority_is_the_only_one_trusted(shop, warehouse, options, monkeypatch):
    right = warehouse.server.authority.read_text()
    with_key = warehouse.server.authority.with_name("server.pem").read_text()
    assert "PRIVATE" not in shop.source(**customers(warehouse), authority=with_key).settings["authority"]
    one_line = " ".join(right.split())
    assert counts(shop.run(**customers(warehouse, options=options), authority=one_line)) == {"created": 2}
    assert "?sslmode=verify-ca" in failure(shop.run(**customers(warehouse, "127.0.0.1", options)))
    assert counts(shop.run(**customers(warehouse, "127.0.0.1", "?sslmode=verify-ca"))) == {"unchanged": 2}
    warehouse.server.change_certificate()
    monkeypatch.setenv("SSL_CERT_FILE", str(warehouse.server.authority))
    assert "`authority` has not signed it" in failure(shop.run())


def test_a_changed_certificate_is_refused_before_the_login_until_it_is_accepted(shop, warehouse, editor, viewer):
    source = shop.run(**customers(warehouse), trust_first_certificate=True).source
    first = fingerprint(warehouse.server)
    assert len(shop.people()) == 2 and first in viewer.get(source.get_absolute_url()).text
    warehouse.server.change_certificate()
    second = fingerprint(warehouse.server)
    save_source(source, whole_definition(definition_of(source)), "test")
    # A login would be refused, and with another message.
    assert f"has changed to {second}" in failure(shop.run(password="wr0ng"))
    posted = form_data(editor.get(reverse("source_edit", args=[source.pk])), "form.narrow")
    assert "has changed" in editor.post(reverse("source_test", args=[source.pk]), posted).text
    assert "Accept the new certificate" in editor.get(source.get_absolute_url()).text
    editor.post(reverse("source_accept_key", args=[source.pk]), {"fingerprint": second})
    assert "refused the connection" in failure(shop.run())
    assert counts(shop.run(password=PASSWORD)) == {"unchanged": 2}
    assert second in editor.post(reverse("source_test", args=[source.pk]), posted).text
    assert shop.source(trust_first_certificate=False).host_key == ""


def test_a_given_fingerprint_holds_from_the_first_connection(shop, warehouse):
    assert "has changed" in failure(shop.run(**customers(warehouse), certificate="ab" * 32))
    assert shop.source().new_host_key == fingerprint(warehouse.server)
    assert shop.source(certificate=fingerprint_line(warehouse.server)).new_host_key == ""
    assert counts(shop.run()) == {"created": 2}


def test_a_pinned_connection_carries_much_and_stops_its_query(shop, postgresql, settings):
    many = "SELECT n AS id, 'p' || n || '@example.com' AS email, repeat('x', 900) AS a FROM generate_series(1, 5000) n"
    assert counts(shop.run(**postgresql.settings, query=many, trust_first_certificate=True)) == {"created": 5000}
    settings.FETCH_TIMEOUT = 1
    assert "HEADWATER_FETCH_TIMEOUT" in failure(shop.run(query=postgresql.server.sleeping))
    wait_until(lambda: not postgresql.execute(postgresql.server.sessions))


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ("", {"authority": "ca.pem"}, "whole text"),
        ("", {"authority": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"}, "whole text"),
        ("", {"certificate": "AB:" * 19 + "AB"}, "SHA-256"),
        ("?sslmode=disable", {"trust_first_certificate": True}, "contradicts"),
        ("?sslmode=verify-full", {"trust_first_certificate": True}, "contradicts"),
        ("?channel_binding=require", {"certificate": "ab" * 32}, "channel_binding"),
    ],
)
def test_trust_that_could_not_hold_is_refused(shop, options, given, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        shop.source(url=f"postgresql://{USER}@db.example.com/shop{options}", table="t", key="id", **given)


def test_any_of_an_sftp_servers_keys_identifies_it(shop):
    with closing(SshServer()) as server:
        exports = SftpExports(server)
        exports.put("people.csv", f"email\n{ANN}\n")
        rsa, ecdsa = server.new_host_key("rsa"), server.new_host_key("ecdsa")
        server.offer_host_keys("rsa")
        assert counts(shop.run(**exports.settings("people.csv"))) == {"created": 1}
        server.offer_host_keys("ed25519", "ecdsa", "rsa")
        assert counts(shop.run()) == {"unchanged": 1}
        assert (shop.source().host_key, shop.source().new_host_key) == (rsa, "")
        assert counts(shop.run(host_key=ecdsa)) == {"unchanged": 1}
        server.new_host_key("ecdsa")
        server.offer_host_keys("ed25519", "ecdsa", "rsa")
        logins = server.logins
        assert f"has changed to {server.fingerprint}" in failure(shop.run())
        assert server.logins == logins


@pytest.mark.parametrize(("options", "is_warned"), [("", False), ("?sslmode=require", True)])
def test_the_form_warns_of_an_sslmode_that_checks_no_certificate(shop, editor, options, is_warned):
    source = shop.source(url=f"postgresql://me@localhost/shop{options}", table="customers", key="id")
    assert ("certificate is not checked" in editor.get(f"/sources/{source.pk}/edit/").text) == is_warned
