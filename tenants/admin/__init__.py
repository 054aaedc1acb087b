from tenants.admin.pages import (  # noqa: F401
    access,
    alerts,
    api_tokens,
    audit,
    destinations,
    folders,
    tenant,
)
from tenants.clients import admin as clients  # noqa: F401
from tenants.review import admin as review  # noqa: F401
from tenants.sign_on import admin as sign_on  # noqa: F401
