from pathlib import Path

import environ
import tzlocal

from orchestrator_site.home import DEFAULT_HOME, stored_key

env = environ.Env()
SITE = Path(__file__).resolve().parent

ORCHESTRATOR_HOME = Path(env.str("ORCHESTRATOR_HOME", "") or DEFAULT_HOME).expanduser().resolve()
HOST_TIME_ZONE = env.str("ORCHESTRATOR_TIME_ZONE", "") or tzlocal.get_localzone_name() or "UTC"
# Robots that may hold a thread in a long poll, per web process. The rest short-poll.
MAX_WAITING_ROBOTS = env.int("ORCHESTRATOR_MAX_WAITING_ROBOTS", 24)
FOLLOW_DATABASE_CLOCK = True

SECRET_KEY = env.str("ORCHESTRATOR_SECRET_KEY", "") or stored_key(ORCHESTRATOR_HOME / "secret-key")
ENCRYPTION_KEYS = env.list("ORCHESTRATOR_ENCRYPTION_KEYS", default=[])
ENCRYPTION_KEY_FILE = ORCHESTRATOR_HOME / "encryption-keys"
if not ENCRYPTION_KEYS:
    stored_key(ENCRYPTION_KEY_FILE)
DEBUG = False
ALLOWED_HOSTS = env.list("ORCHESTRATOR_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.filters",
    "orchestrator_site.admin_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "tenants",
    "calendars",
    "jobs",
    "queues",
    "triggers",
    "orchestrator_site",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tenants.admin.workspace.WorkspaceMiddleware",
]

ROOT_URLCONF = "orchestrator_site.urls"
WSGI_APPLICATION = "orchestrator_site.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside this package; a checkout has them beside it.
        "DIRS": [SITE / "templates" if (SITE / "templates").is_dir() else SITE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
}
POSTGRESQL_OPTIONS = {
    "pool": {"min_size": 1, "max_size": env.int("ORCHESTRATOR_DATABASE_POOL", 16), "timeout": 10},
    "connect_timeout": 5,
    # A frozen scheduler must let go of its batch before those runs count as missed.
    "options": "-c idle_in_transaction_session_timeout=20s",
}
database = (
    env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": ORCHESTRATOR_HOME / "orchestrator.sqlite3"}
)
if "sqlite" in database["ENGINE"]:
    database |= {"OPTIONS": SQLITE_OPTIONS, "CONN_MAX_AGE": None}
else:
    database |= {"OPTIONS": POSTGRESQL_OPTIONS | database.get("OPTIONS", {}), "CONN_HEALTH_CHECKS": True}
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "tenants.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

TIME_ZONE = "UTC"
USE_TZ = True
FORMAT_MODULE_PATH = "orchestrator_site.formats"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 50 * 1024 * 1024

UNFOLD = {
    "SITE_TITLE": "Orchestrator",
    "SITE_HEADER": "Orchestrator",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "STYLES": [f"{STATIC_URL}tenants/shell.css"],
    "SCRIPTS": [f"{STATIC_URL}tenants/shell.js"],
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}tenants/icon.svg"}],
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tenants.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_PAGINATION_CLASS": "tenants.api.pagination.Pages",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "tenants.api.errors.handle",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "memory://"
CELERY_BEAT_SCHEDULER = "triggers.scheduler:TriggerScheduler"
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None
