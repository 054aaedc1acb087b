from django.urls import path
from rest_framework.routers import SimpleRouter

from tenants.api import access, alerts, audit, destinations, tenancy

router = SimpleRouter()
router.register("folders", tenancy.FolderViewSet)
router.register("users", access.UserViewSet)
router.register("roles", access.RoleViewSet)
router.register("tokens", access.TokenViewSet)
router.register("alerts", alerts.AlertViewSet)
router.register("alert-destinations", destinations.DestinationViewSet)
router.register("alert-deliveries", destinations.DeliveryViewSet)
router.register("audit", audit.AuditViewSet)

tenant = tenancy.TenantViewSet.as_view({"get": "retrieve", "put": "update", "patch": "partial_update"})

urlpatterns = [path("tenant/", tenant, name="tenant"), *router.urls]
