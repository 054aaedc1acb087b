import gc

import pytest

from tenants import tenancy
from tenants.models import DEFAULT_TENANT, Tenant
from tests.support import selection
from tests.support.browser import browse, chromium, site_url  # noqa: F401 - fixtures
from tests.support.database import db, django_db_setup, first_rows, module_db, postgres  # noqa: F401 - fixtures
from tests.support.server import new_server, server, shared_server  # noqa: F401 - fixtures
from tests.support.time import Clock
from tests.support.world import World


def pytest_addoption(parser):
    parser.addoption("--second-pass", action="store_true", help="only tests to which the database can matter")


def pytest_collection_modifyitems(config, items):
    items[:] = filter(selection.is_for_this_database, items)
    if config.getoption("--second-pass"):
        items[:] = filter(selection.needs_second_pass, items)


def pytest_collection_finish():
    """What has been imported by now stays to the end, so the garbage collector need not look at it again."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """Runs the test as pytest does, but from a very large frame, which saves 5 to 25% of its time.

    CPython keeps frames in blocks of 16 kB, and asks the system for a block, and gives it back, each time
    that a call crosses the end of one. A frame of 1 MB gets a block of 2 MB, which all deeper calls fit in.
    """

    def run():
        return item.config.pluginmanager.get_plugin("runner").pytest_runtest_protocol(item, nextitem)

    run.__code__ = run.__code__.replace(co_stacksize=2**17)
    return run()


@pytest.fixture
def world(db):  # noqa: F811
    return World(Tenant.objects.get(name=DEFAULT_TENANT))


@pytest.fixture
def other_world(db):  # noqa: F811
    return World(tenancy.create_tenant("Other"))


@pytest.fixture
def api(world):
    return world.api()


@pytest.fixture
def clock(time_machine):
    return Clock(time_machine)
