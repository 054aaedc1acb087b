from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

api = [path("", include(f"{app}.api.urls")) for app in ("tenants", "calendars", "jobs", "queues", "triggers")]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("api/v1/", include(api)),
    path("api/robot/", include("jobs.robot_api")),
]
