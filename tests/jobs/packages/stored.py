from django.conf import settings

from jobs.packages import storage


def path_of(package):
    """Where a package's file is while no bucket is set."""
    return settings.ORCHESTRATOR_HOME / storage.name_of(package)
