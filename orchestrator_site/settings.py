from datetime import timedelta
from pathlib import Path
from typing import Any

from orchestrator_site import environment as env
from orchestrator_site.home import DEFAULT_HOME, prepared, stored_key
from orchestrator_site.monitoring import logs

SITE = Path(__file__).resolve().parent

ORCHESTRATOR_HOME = prepared(Path(env.text("ORCHESTRATOR_HOME") or DEFAULT_HOME).expanduser().resolve())
HOST_TIME_ZONE = env.time_zone()
# Robots that may hold a thread in a long poll, per web process. The rest short-poll.
MAX_WAITING_ROBOTS = {
    server: env.number("ORCHESTRATOR_MAX_WAITING_ROBOTS", default)
    for server, default in (("waitress", 24), ("gunicorn", 1000))
}
FOLLOW_DATABASE_CLOCK = True

SECRET_KEY = env.text("ORCHESTRATOR_SECRET_KEY") or stored_key(ORCHESTRATOR_HOME / "secret-key")
ENCRYPTION_KEYS = env.words("ORCHESTRATOR_ENCRYPTION_KEYS")
ENCRYPTION_KEY_FILE = ORCHESTRATOR_HOME / "encryption-keys"
if not ENCRYPTION_KEYS:
    stored_key(ENCRYPTION_KEY_FILE)
DEBUG = False

_public = env.public_url()
PUBLIC_URL = _public.geturl()
OWN_URL = ""  # `up` sets it, for the links in messages when there is no public URL.
FORCE_SCRIPT_NAME = _public.path or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_public.path}/"
NAMED_HOSTS = [*env.words("ORCHESTRATOR_ALLOWED_HOSTS"), *filter(None, [_public.hostname])]
ALLOWED_HOSTS = [*NAMED_HOSTS, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PUBLIC_URL else []

BEHIND_TLS = _public.scheme == "https"
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

METRICS_TOKEN = env.text("ORCHESTRATOR_METRICS_TOKEN")
HEARTBEAT_URL = env.url("ORCHESTRATOR_HEARTBEAT_URL", "https", "http").geturl()
LOGGING = logs.configuration(
    env.choice("ORCHESTRATOR_LOG_FORMAT", "text", logs.FORMATS),
    env.choice("ORCHESTRATOR_LOG_LEVEL", "info", logs.LEVELS),
)

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "orchestrator_site.admin_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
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
    "orchestrator_site.monitoring.probes.middleware",
    "tenants.api.errors.ApiErrorsMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "tenants.sign_on.gate.SignInMiddleware",
    "tenants.admin.workspace.WorkspaceMiddleware",
    "axes.middleware.AxesMiddleware",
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

DATABASES = {"default": env.database(ORCHESTRATOR_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "core.storage.disk.DataFolder"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.bucket():
    STORAGES["bucket"] = {"BACKEND": "core.storage.s3.Bucket", "OPTIONS": _bucket}

AUTH_USER_MODEL = "tenants.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "tenants.sign_on.passwords.NotForSingleSignOn"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_COOLOFF_MESSAGE = "Too many failed attempts to sign in. Try again in 15 minutes."
AXES_LOCKOUT_CALLABLE = "tenants.sign_on.login.locked_out"
# By name and address together, so that a stranger cannot lock an operator out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "orchestrator_site.server.proxy.client_address"
AXES_SENSITIVE_PARAMETERS = ["code"]  # and not the name: the log should say who was locked out
AXES_CLIENT_STR_CALLABLE = "tenants.review.sign_ins.describe_visitor"
AXES_WHITELIST_CALLABLE = "tenants.sign_on.methods.is_no_guess"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

SINGLE_SIGN_ON = env.single_sign_on()
PASSWORD_SIGN_IN = env.password_sign_in()
SECOND_FACTOR_REQUIRED = (
    env.choice("ORCHESTRATOR_SECOND_FACTOR", "optional", ("optional", "required")) == "required"
)
ACCESS_CONTACT = env.text("ORCHESTRATOR_ACCESS_CONTACT")
SOCIALACCOUNT_ADAPTER = "tenants.sign_on.oidc.Hooks"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 5
MFA_ADAPTER = "orchestrator_site.admin_site.second_factor_keys.Adapter"
MFA_TOTP_TOLERANCE = 1  # the codes before and after too, for a phone whose clock is a little off
MFA_RECOVERY_CODE_COUNT = MFA_RECOVERY_CODE_DIGITS = 10

TIME_ZONE = "UTC"
USE_TZ = True
FORMAT_MODULE_PATH = "orchestrator_site.formats"

STATIC_URL = f"{_public.path}/static/"
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 50 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # each ticked row is a field

UNFOLD = {
    "SITE_TITLE": "Orchestrator",
    "SITE_HEADER": "Orchestrator",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "STYLES": [f"{STATIC_URL}tenants/shell.css"],
    "SCRIPTS": [f"{STATIC_URL}tenants/shell.js"],
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}tenants/icon.svg"}],
}

mail = env.mail_server()
EMAIL_HOST, EMAIL_PORT = mail.get("EMAIL_HOST", ""), mail.get("EMAIL_PORT", 25)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = mail.get("EMAIL_HOST_USER", ""), mail.get("EMAIL_HOST_PASSWORD", "")
EMAIL_USE_TLS, EMAIL_USE_SSL = mail.get("EMAIL_USE_TLS", False), mail.get("EMAIL_USE_SSL", False)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("ORCHESTRATOR_EMAIL_FROM") or "orchestrator@localhost"
WEBHOOK_NETWORKS = env.networks("ORCHESTRATOR_WEBHOOK_NETWORKS")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tenants.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["tenants.api.rendering.Json"],
    "DEFAULT_PARSER_CLASSES": ["tenants.api.negotiation.JsonBody"],
    "DEFAULT_PAGINATION_CLASS": "tenants.api.pagination.Pages",
    "DEFAULT_FILTER_BACKENDS": ["tenants.api.filters.FilterBackend", "tenants.api.filters.Search"],
    "DEFAULT_SCHEMA_CLASS": "tenants.api.schema.Schema",
    "EXCEPTION_HANDLER": "calendars.api.errors.handle",
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "tenants.api.negotiation.OneFormat",
    "DEFAULT_METADATA_CLASS": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Orchestrator API",
    "DESCRIPTION": "Triggers, jobs, queues and calendars. Send `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVERS": [{"url": _public.path}] if _public.path else [],
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # enums stay inline, so that their names cannot collide
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {
        "deepLinking": True,
        "docExpansion": "none",
        "filter": True,
        "validatorUrl": None,
    },
}

CELERY_BROKER_URL = env.broker()
# Celery prefers the variable CELERY_BROKER_URL, as it was typed, to the setting above, but not to these.
CELERY_BROKER_READ_URL = CELERY_BROKER_WRITE_URL = CELERY_BROKER_URL
CELERY_BEAT_SCHEDULER = "triggers.scheduler:TriggerScheduler"
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"polling_interval": 0.05}
    if CELERY_BROKER_URL == env.MEMORY_BROKER
    else {"socket_connect_timeout": 5, "socket_timeout": 10}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # affects no task here, but unset it warns
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
