from jobs.admin import jobs, machines, packages, processes, robots, secrets  # noqa: F401
