from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from tenants.api.base import ID
from triggers.api import calendars, firings, forecast, pausing, preview, simulation, triggers
from triggers.models import QueueTrigger, TimeTrigger

router = SimpleRouter()
router.register("triggers", triggers.AnyTriggerViewSet)
router.register("forecast", forecast.ForecastViewSet, basename="forecast")
router.register("time-triggers", triggers.TimeTriggerViewSet)
router.register("queue-triggers", triggers.QueueTriggerViewSet)
router.register("queue-triggers", simulation.SimulationViewSet, basename="simulation")
router.register("firings", firings.FiringViewSet)
router.register("calendars", calendars.CalendarPreviewViewSet, basename="calendar-effects")
router.register("day-records", calendars.DayRecordViewSet)

urlpatterns = [*router.urls, path("schedules/preview/", preview.PreviewViewSet.as_view({"post": "preview"}))]

for kind in (TimeTrigger, QueueTrigger):
    own_firings = firings.OwnFiringViewSet.as_view({"get": "list"}, triggers=kind)
    urlpatterns.append(re_path(rf"^{kind.KIND}-triggers/(?P<pk>{ID})/firings/$", own_firings))

for verb in ("pause", "resume"):
    urlpatterns += [
        path(f"tenant/{verb}/", pausing.TenantPauseViewSet.as_view({"post": verb})),
        re_path(rf"^folders/(?P<pk>{ID})/{verb}/$", pausing.FolderPauseViewSet.as_view({"post": verb})),
    ]
