from rest_framework.routers import SimpleRouter

from queues.api.items import ItemsOfQueueViewSet, QueueItemViewSet
from queues.api.queues import QueueViewSet
from queues.api.reports import QueueReportViewSet
from queues.api.uploads import ItemUploadViewSet
from tenants.api.base import ID

router = SimpleRouter()
router.register("queues", QueueViewSet)
router.register("queues", ItemUploadViewSet, basename="item-upload")
router.register("queues", QueueReportViewSet, basename="queue-report")
router.register(f"queues/(?P<queue_id>{ID})/items", ItemsOfQueueViewSet, basename="queue-items")
router.register("queue-items", QueueItemViewSet)

urlpatterns = router.urls
