from tenants.admin import (  # noqa: F401
    access,
    alerts,
    api_tokens,
    audit,
    destinations,
    folders,
    tenant,
)
