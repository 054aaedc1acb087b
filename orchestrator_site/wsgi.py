import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "orchestrator_site.settings")
application = get_wsgi_application()

from tenants import heartbeats  # noqa: E402 - models load only once Django is set up

heartbeats.keep_beating(heartbeats.WEB)
