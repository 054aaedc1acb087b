from rest_framework.routers import SimpleRouter

from calendars.api.calendars import CalendarViewSet
from calendars.api.trail import CalendarChangeViewSet, PastCalendarViewSet

router = SimpleRouter()
router.register("calendars", CalendarViewSet)
router.register("calendars", PastCalendarViewSet, basename="past-calendar")
router.register("calendar-changes", CalendarChangeViewSet)

urlpatterns = router.urls
