from jobs.admin import jobs, machines, processes, robots  # noqa: F401
