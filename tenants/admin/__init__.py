from tenants.admin import (  # noqa: F401
    access,
    alerts,
    api_tokens,
    folders,
    tenant,
)
