import pytest
from django.conf import settings

from tenants import tenancy
from tenants.models import DEFAULT_TENANT, Tenant
from tests.support.browser import browse, chromium, site_url  # noqa: F401 - fixtures
from tests.support.database import db, django_db_setup, module_db, postgres  # noqa: F401 - fixtures
from tests.support.server import new_server, server, shared_server  # noqa: F401 - fixtures
from tests.support.time import Clock
from tests.support.world import World


def pytest_collection_modifyitems(items):
    here = (settings.TEST_DATABASE,)
    items[:] = [item for item in items if all(mark.args == here for mark in item.iter_markers("only_on"))]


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
