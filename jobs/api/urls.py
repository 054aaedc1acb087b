from rest_framework.routers import SimpleRouter

from jobs.api import fleet, jobs, locks, packages, processes, secrets, variables

router = SimpleRouter()
router.register("accounts", fleet.AccountViewSet)
router.register("machines", fleet.MachineViewSet)
router.register("robots", fleet.RobotViewSet)
router.register("environments", fleet.EnvironmentViewSet)
router.register("processes", processes.ProcessViewSet)
router.register("locks", locks.LockViewSet)
router.register("packages", packages.PackageViewSet)
router.register("secrets", secrets.SecretViewSet)
router.register("variables", variables.VariableViewSet)
router.register("jobs", jobs.JobViewSet)

urlpatterns = router.urls
