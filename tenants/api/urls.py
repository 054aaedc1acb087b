from django.urls import path
from rest_framework.routers import SimpleRouter

from tenants.api import alerts, audit, tenancy

router = SimpleRouter()
router.register("folders", tenancy.FolderViewSet)
router.register("alerts", alerts.AlertViewSet)
router.register("audit", audit.AuditViewSet)

tenant = tenancy.TenantViewSet.as_view({"get": "retrieve", "put": "update", "patch": "partial_update"})

urlpatterns = [path("tenant/", tenant, name="tenant"), *router.urls]
