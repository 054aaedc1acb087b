"""Settings that come from environment variables. A bad value is refused in a sentence that names it."""

import os
import re
import sqlite3
import warnings
from collections.abc import Collection
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit
from zoneinfo import ZoneInfo

import environ
import tzlocal
from django.core.exceptions import ImproperlyConfigured

from tenants.sign_on.provider import Provider, is_private

SQLITE, POSTGRESQL = "django.db.backends.sqlite3", "django.db.backends.postgresql"
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
MEMORY_BROKER = "memory://localhost/"  # without a host, kombu warns


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(word) for word in words(name)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list networks such as 10.1.0.0/16: {error}.") from None


def mail_server() -> dict[str, Any]:
    """Django's SMTP settings, or none."""
    if not (url := text("ORCHESTRATOR_EMAIL_URL")):
        return {}
    try:
        usual_port, given = SMTP_PORTS[urlsplit(url).scheme], environ.Env.email_url_config(url)
    except (KeyError, ValueError):
        given = {}
    if not given.get("EMAIL_HOST"):
        raise ImproperlyConfigured(  # without the value, which may hold a password
            "ORCHESTRATOR_EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587 (with special "
            "characters percent-encoded), or begin with smtp+ssl:// or smtp://."
        )
    return given | {"EMAIL_PORT": given["EMAIL_PORT"] or usual_port}


def choice(name: str, default: str, allowed: Collection[str]) -> str:
    value = text(name).lower() or default
    if value not in allowed:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return value


def url(name: str, *schemes: str) -> SplitResult:
    """Empty when the variable is."""
    with suppress(ValueError):
        parts = urlsplit(text(name))
        if not text(name) or (parts.scheme in schemes and parts.hostname and parts.port != 0):
            return parts
    raise ImproperlyConfigured(f"{name} must be a URL such as {schemes[0]}://HOST:PORT/.")


def public_url() -> SplitResult:
    """The address that browsers use, without a final slash. Its path is where the site is served."""
    given = url("ORCHESTRATOR_PUBLIC_URL", "https", "http")
    path = given.path.rstrip("/")
    if given.query or given.fragment or not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise ImproperlyConfigured(
            "ORCHESTRATOR_PUBLIC_URL must look like https://HOST or https://HOST/PATH, with only letters, "
            "digits, dots, hyphens and underscores in the path."
        )
    return given._replace(path=path)


def single_sign_on() -> Provider | None:
    needed = ("ORCHESTRATOR_OIDC_ISSUER", "ORCHESTRATOR_OIDC_CLIENT_ID", "ORCHESTRATOR_OIDC_CLIENT_SECRET")
    missing = [name for name in needed if not text(name)]
    if len(missing) == len(needed):
        return None
    if missing:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    given = url("ORCHESTRATOR_OIDC_ISSUER", "https", "http")
    issuer = given.geturl().removesuffix("/.well-known/openid-configuration").rstrip("/")
    if not is_private(issuer) or given.query or given.fragment or len(issuer) > 200:
        raise ImproperlyConfigured(
            "ORCHESTRATOR_OIDC_ISSUER must look like https://HOST/PATH, in at most 200 characters. "
            "Only a provider on localhost may use http."
        )
    return Provider(
        issuer,
        client_id=text("ORCHESTRATOR_OIDC_CLIENT_ID"),
        client_secret=text("ORCHESTRATOR_OIDC_CLIENT_SECRET"),
        name=text("ORCHESTRATOR_OIDC_NAME"),
        groups_claim=text("ORCHESTRATOR_OIDC_GROUPS_CLAIM") or Provider.groups_claim,
        more_scopes=tuple(words("ORCHESTRATOR_OIDC_SCOPES")),
    )


def password_sign_in() -> bool:
    is_on = choice("ORCHESTRATOR_PASSWORD_SIGN_IN", "on", ("on", "off")) == "on"
    if not (is_on or single_sign_on()):
        raise ImproperlyConfigured(
            "With ORCHESTRATOR_PASSWORD_SIGN_IN=off nobody could sign in: set ORCHESTRATOR_OIDC_ISSUER too."
        )
    return is_on


def bucket() -> dict[str, Any] | None:
    """The options of the S3 storage, if there is one."""
    keys = ("ORCHESTRATOR_S3_ACCESS_KEY", "ORCHESTRATOR_S3_SECRET_KEY")
    endpoint, region = url("ORCHESTRATOR_S3_ENDPOINT", "https", "http"), text("ORCHESTRATOR_S3_REGION")
    name, _, prefix = text("ORCHESTRATOR_S3_BUCKET").removeprefix("s3://").rstrip("/").partition("/")
    missing = [key for key in keys if not text(key)]
    if not (text("ORCHESTRATOR_S3_BUCKET") or endpoint.netloc or region or len(missing) < len(keys)):
        return None
    if not re.fullmatch(r"[\w.-]{3,255}(/[\w-][\w.-]*)*/?", f"{name}/{prefix}", re.ASCII):
        raise ImproperlyConfigured(
            "To use S3, set ORCHESTRATOR_S3_BUCKET to NAME or NAME/PREFIX, with only letters, digits, dots, "
            "hyphens and underscores."
        )
    if endpoint.username or endpoint.query or not re.fullmatch(r"[A-Za-z0-9.:-]*", endpoint.hostname or ""):
        raise ImproperlyConfigured(  # without the value, which may hold a key
            "ORCHESTRATOR_S3_ENDPOINT must look like https://HOST:PORT, with no keys and no underscore in it."
        )
    if not re.fullmatch(r"([A-Za-z0-9]+(-[A-Za-z0-9]+)*)?", region):
        raise ImproperlyConfigured(f"ORCHESTRATOR_S3_REGION must look like eu-west-1, not {region!r}.")
    if len(missing) == 1 or (missing and endpoint.netloc):  # Only on AWS can a host have a role instead.
        raise ImproperlyConfigured(f"S3 also needs {' and '.join(missing)}.")
    require_extra("storages", "S3", "s3")
    options = {"bucket_name": name, "location": prefix, "endpoint_url": endpoint.geturl() or None}
    options |= {"region_name": region or None}
    if missing:
        return options
    own_keys = {"access_key": text(keys[0]), "secret_key": text(keys[1])}
    return options | own_keys | {"security_token": None, "session_profile": None}


def broker() -> str:
    if text("CELERY_BROKER_URL") in {"", "memory://"}:
        return MEMORY_BROKER
    given = url("CELERY_BROKER_URL", "redis", "rediss")
    require_extra("redis", "Redis")
    return (_verifying(given) if given.scheme == "rediss" else given).geturl()


def _verifying(broker: SplitResult) -> SplitResult:
    """Celery would accept any certificate, unless the URL says otherwise in exactly the right words."""
    options = dict(parse_qsl(broker.query))
    wanted = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in {"required", "optional", "none"}:
        raise ImproperlyConfigured("In CELERY_BROKER_URL, ssl_cert_reqs must be required or none.")
    if wanted != "none":
        options.setdefault("ssl_check_hostname", "true")
    return broker._replace(query=urlencode(options | {"ssl_cert_reqs": wanted}, safe="/"))


def time_zone() -> str:
    name = text("ORCHESTRATOR_TIME_ZONE")
    try:
        return ZoneInfo(name or tzlocal.get_localzone_name() or "UTC").key
    except (LookupError, ValueError, OSError) as error:
        problem = f"{name!r} is not a time zone" if name else "The host's time zone cannot be read"
        raise ImproperlyConfigured(
            f"{problem}: set ORCHESTRATOR_TIME_ZONE to a name such as Europe/London or UTC."
        ) from error


def database(home: Path) -> dict[str, Any]:
    given = _given_database() or {"ENGINE": SQLITE, "NAME": home / "orchestrator.sqlite3"}
    if given["ENGINE"] == SQLITE:
        _require_recent_sqlite()
        return given | {"OPTIONS": _sqlite_options(), "CONN_MAX_AGE": None}
    require_extra("psycopg_pool", "PostgreSQL")
    return given | {"OPTIONS": _postgresql_options() | given.get("OPTIONS", {}), "CONN_HEALTH_CHECKS": True}


def require_extra(module: str, purpose: str, extra: str = "production") -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(f"{purpose} needs the {extra} extra: install orchestrator[{extra}].")


def _given_database() -> dict[str, Any] | None:
    if not text("DATABASE_URL"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            given = environ.Env.db_url_config(text("DATABASE_URL"))
    except ValueError:
        given = {}
    if given.get("ENGINE") not in {SQLITE, POSTGRESQL} or given["NAME"] in {"", ":memory:"}:
        raise ImproperlyConfigured(  # without the value, which may hold a password
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME (with special characters "
            "percent-encoded) or sqlite:////PATH/TO/FILE."
        )
    return given


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and SQLite 3.35 or later is needed: "
            "use a Python with a newer one, or set DATABASE_URL to a PostgreSQL database."
        )


def _sqlite_options() -> dict[str, Any]:
    return {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }


def _postgresql_options() -> dict[str, Any]:
    from core.db.sessions import Connection  # needs the production extra

    return {
        "pool": {
            "connection_class": Connection,
            "min_size": 1,
            "max_size": number("ORCHESTRATOR_DATABASE_POOL", 16),
            "timeout": 10,
            # The pool's back-off doubles up to this, which would prolong every long outage by minutes.
            "reconnect_timeout": 2,
        },
        "connect_timeout": 5,
        # A host that vanishes closes no connection. By default a scheduler would wait for it for hours.
        "keepalives_idle": 5,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 20_000,
    }
