from rest_framework.routers import SimpleRouter

from triggers.api.calendars import CalendarPreviewViewSet, DayRecordViewSet

router = SimpleRouter()
router.register("calendars", CalendarPreviewViewSet, basename="calendar-effects")
router.register("day-records", DayRecordViewSet)

urlpatterns = router.urls
