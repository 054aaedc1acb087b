from jobs.admin import jobs, locks, machines, packages, processes, robots, secrets, variables  # noqa: F401
