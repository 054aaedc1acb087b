from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation

# Routes are tried in order, so the busiest come first.
api = [path("", include(f"{app}.api.urls")) for app in ("queues", "jobs", "triggers", "calendars", "tenants")]
schema = SpectacularAPIView.as_view(content_negotiation_class=DefaultContentNegotiation)

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("api/v1/", include(api)),
    path("api/v1/", include("orchestrator_site.configuration.api")),
    path("api/schema/", schema, name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("api/robot/", include("jobs.robots.protocol")),
    path("api/robot/", include("jobs.files.protocol")),
    path("api/robot/", include("triggers.file.protocol")),
    path("api/hooks/", include("triggers.http.views")),
    path("api/feeds/", include("triggers.feeds.views")),
    path("", include("orchestrator_site.uipath.api.http_triggers")),
    path("", include("orchestrator_site.uipath.api.urls")),
]

handler400 = "orchestrator_site.server.error_pages.bad_request"
handler500 = "orchestrator_site.server.error_pages.server_error"
