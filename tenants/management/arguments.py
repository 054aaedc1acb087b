from django.core.management import CommandError, CommandParser

from tenants.models import DEFAULT_TENANT, Tenant, User


def add_tenant_option(parser: CommandParser) -> None:
    parser.add_argument("--tenant", default=DEFAULT_TENANT, help="default: %(default)s")


def tenant_named(name: str) -> Tenant:
    tenant = Tenant.objects.filter(name=name).first()
    if tenant is None:
        raise CommandError(f"There is no tenant named {name!r}.")
    return tenant


def user_named(name: str) -> User:
    user = User.objects.filter(username=name, is_active=True).first()
    if user is None:
        raise CommandError(f"There is no active user named {name!r}.")
    return user
