import gc
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.test import Client
from hypothesis import HealthCheck, Phase
from hypothesis import settings as hypothesis_settings
from xdist.scheduler import LoadScopeScheduling

from headwater import celery  # noqa: F401
from products import schema
from products.models import Table
from tests.support import loopback
from tests.support.installation import Installation
from tests.support.mail_server import MailServer
from tests.support.one_writer import only_the_store_writes_people
from tests.support.services import Postgres, Redis, memory_folder
from tests.support.shop import Shop
from tests.support.web_server import Site
from workspaces.models import Member, Role, User

MADE_BY_MIGRATING = {"auth_permission", "django_content_type"}

# Without shrinking, which takes minutes where each example is several imports.
hypothesis_settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")
sys.addaudithook(loopback.refuse_other_hosts)


class UpgradeTestsTogether(LoadScopeScheduling):
    """Gives the upgrade tests to one worker, so that their data is made once. Other tests go to whichever is free."""

    def _split_scope(self, nodeid):
        return "upgrade" if nodeid.startswith("tests/upgrade/") else nodeid


def pytest_xdist_make_scheduler(config, log):
    return UpgradeTestsTogether(config, log) if config.getoption("dist") == "load" else None


# These are about fetching, reading, mapping, writing mail and SMTP, which ask nothing new of the database.
ALIKE_ON_BOTH = re.compile(
    r"tests/(?:datasources/(?:connectors/(?!test_drops)|formats/|test_(?:number_reading|conventions|settings|structure))"
    r"|guarantees/test_short_cuts.py::test_random_imports|datasources/connectors/test_drops.*\[s3"
    r"|recipients/test_(?:other_tools|consent_columns|address_columns|consent\.|suggest|mapping_kinds)"
    r"|destinations/test_(?:platforms|pages|settings)"
    r"|headwater/test_(?:manual|api_reference|chunked_bodies|components)|workspaces/test_(?:login|switching)"
    r"|delivery/test_(?:mail_servers|mistakes|templates|renaming_in_templates|refusals|connections|problems|mailkit)"
    r"|delivery/test_(?:blocks|editor)|products/test_custom_feeds)"
)


def pytest_collection_modifyitems(config, items):
    if settings.ON_POSTGRESQL:
        items[:] = [item for item in items if {"transactional_db", "upgrade"} & set(item.fixturenames)]
        if not os.environ.get("EVERY_TEST"):
            items[:] = [item for item in items if not ALIKE_ON_BOTH.match(item.nodeid)]
    # Those that wait for a real schedule start first, so that the others run meanwhile.
    items.sort(key=lambda item: "installation" not in item.fixturenames)


def pytest_collection_finish():
    """The collector would else go through all that is imported, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _stays_on_loopback():
    yield
    refused, loopback.refused[:] = list(loopback.refused), []
    assert refused == [], "The test tried to reach another machine."


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres(parent=memory_folder())) as server:
        yield server


@pytest.fixture
def redis():
    with closing(Redis()) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if settings.ON_POSTGRESQL:
        settings.DATABASES["default"]["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture
def transactional_db(django_db_setup, django_db_blocker):
    """As pytest-django's, whose flush takes longer than most tests: it makes every permission anew."""
    with django_db_blocker.unblock():
        yield
        connection.close()
        tables = set(connection.introspection.django_table_names(only_existing=True)) - MADE_BY_MIGRATING
        with transaction.atomic(), connection.cursor() as cursor:
            for table in sorted(tables):
                cursor.execute(f"DELETE FROM {table}")


@pytest.fixture
def shop(transactional_db):
    with connection.execute_wrapper(only_the_store_writes_people):
        yield Shop()
    for table in Table.objects.all():
        schema.drop(table)
    for name in ("jobs", "queue", "spool", "uploads"):
        shutil.rmtree(settings.DATA_DIR / name)
        (settings.DATA_DIR / name).mkdir()
    (settings.DATA_DIR / "inbox.sqlite3").unlink(missing_ok=True)


@pytest.fixture
def site():
    with closing(Site()) as server:
        yield server


@pytest.fixture
def mail(settings):
    with closing(MailServer()) as server:
        settings.SENDS_EMAIL, settings.BASE_URL = True, "https://mail.example.com"
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    first = Installation(tmp_path_factory.mktemp("first"))
    first.call("export", "list", "None", status=1)
    with closing(sqlite3.connect(file := first.folder / "data/headwater.sqlite3")) as database, database:
        database.execute("DELETE FROM workspaces_workspace")
    return file


@pytest.fixture
def installation(tmp_path, migrated_database):
    """An installation of its own."""
    (tmp_path / "data").mkdir()
    shutil.copy(migrated_database, tmp_path / "data")
    with closing(Installation(tmp_path)) as made:
        yield made


@pytest.fixture
def command(shop, tmp_path):
    """The `headwater` command, on the test's own database."""
    environment = {"HEADWATER_DATA_DIR": str(settings.DATA_DIR)}
    if settings.ON_POSTGRESQL:
        environment["DATABASE_URL"] = "postgresql://postgres@127.0.0.1:{PORT}/{NAME}".format(**connection.settings_dict)
    with closing(Installation(tmp_path, **environment)) as made:
        yield made


def logged_in(email, workspace=None, role=None, **flags):
    user = User.objects.create_user(email, **flags)
    if workspace:
        Member.objects.create(workspace=workspace, user=user, role=role)
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def owner(shop):
    return logged_in("owner@example.com", shop.workspace, Role.ADMIN)


@pytest.fixture
def editor(shop):
    return logged_in("editor@example.com", shop.workspace, Role.EDITOR)


@pytest.fixture
def viewer(shop):
    return logged_in("viewer@example.com", shop.workspace, Role.VIEWER)


@pytest.fixture
def outsider(shop):
    return logged_in("outsider@example.com", Shop("Elsewhere").workspace, Role.ADMIN)


@pytest.fixture
def support(shop):
    return logged_in("support@example.com", is_staff=True, is_superuser=True)
