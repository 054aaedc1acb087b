from django.db import models

from tenants.models.tenancy import Tenant


class RememberedRequest(models.Model):
    """The answer to a request that had an Idempotency-Key. It commits with that request's work."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="+")
    caller = models.CharField(max_length=200)
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(null=True)
    answer = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            # A concurrent repeat waits on this index until the first request has ended.
            models.UniqueConstraint(fields=["tenant", "caller", "key"], name="request_remembered_once")
        ]
