from rest_framework.routers import SimpleRouter

from tenants.api.audit import AuditViewSet

router = SimpleRouter()
router.register("audit", AuditViewSet)

urlpatterns = router.urls
