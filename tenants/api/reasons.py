from rest_framework import serializers

from tenants.api.strict import StrictSerializer
from tenants.limits import MAX_REASON


class ReasonSerializer(StrictSerializer):
    reason = serializers.CharField(
        max_length=MAX_REASON, allow_blank=True, default="", write_only=True, help_text="For the audit log."
    )
