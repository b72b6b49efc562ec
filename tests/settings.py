"""The product's settings, in a data folder of their own. TEST_DATABASE=postgresql moves them to PostgreSQL."""

import atexit
import os
import shutil
import tempfile

from tests.support.services import memory_folder

for name in [name for name in os.environ if name.startswith(("HEADWATER_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL"))]:
    del os.environ[name]
os.environ["HEADWATER_DATA_DIR"] = tempfile.mkdtemp(prefix="headwater-tests-", dir=memory_folder())
os.environ["HEADWATER_ALLOW_NETWORKS"] = "127.0.0.1/32"
atexit.register(shutil.rmtree, os.environ["HEADWATER_DATA_DIR"], ignore_errors=True)
ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"
if ON_POSTGRESQL:
    # The port is filled in once the server has started.
    os.environ["DATABASE_URL"] = "postgresql://postgres@127.0.0.1/headwater"

from headwater.settings import *  # noqa: E402, F403
from headwater.settings import DATABASES  # noqa: E402

if not ON_POSTGRESQL:
    # The very file that a `headwater` command in this data folder opens.
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous = OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
