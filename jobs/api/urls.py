from rest_framework.routers import SimpleRouter

from jobs.api import files, fleet, jobs, locks, log_search, packages, processes, secrets, variables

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
router.register("job-files", files.JobFileViewSet)
router.register("jobs", log_search.JobLogSearchViewSet, "job-log")
router.register("processes", log_search.ProcessLogSearchViewSet, "process-log")

urlpatterns = router.urls
