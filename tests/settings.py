import atexit
import gc
import os
import shutil
import sys
import tempfile

# Without cached bytecode, every run would compile the product and the tests afresh.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

gc.set_threshold(20_000)  # as the `orchestrator` command does, and before Django and the tests are imported

_home = tempfile.mkdtemp(prefix="orchestrator-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

TEST_DATABASE = os.environ.get("TEST_DATABASE", "sqlite")
os.environ.update(
    ORCHESTRATOR_HOME=_home,
    ORCHESTRATOR_TIME_ZONE="UTC",
    CELERY_BROKER_URL="",
    ORCHESTRATOR_DATABASE_POOL="24",  # each thread of a concurrent test keeps a connection
    # The port is filled in once the suite has started its own server.
    DATABASE_URL={"sqlite": "", "postgresql": "postgres://postgres@127.0.0.1/postgres"}[TEST_DATABASE],
    DJANGO_ALLOW_ASYNC_UNSAFE="1",  # Playwright runs an event loop in the test's thread
)

from orchestrator_site.settings import *  # noqa: E402, F403

ALLOWED_HOSTS = ["*"]
FOLLOW_DATABASE_CLOCK = False  # tests move the clock
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client would scan the static files
if TEST_DATABASE == "sqlite":
    # No test's rows need to outlast a power cut. Real servers keep the product's setting.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # noqa: F405
