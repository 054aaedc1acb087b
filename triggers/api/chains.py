from rest_framework import serializers

from tenants.api.fields import Id, Instant
from triggers.api.fields import calendar_date
from triggers.chains.picture import StepState


class ChainQuerySerializer(serializers.Serializer):
    run = Id(required=False, help_text="A run of this trigger.")
    date = calendar_date("In the trigger's zone. By default, that of the chain's latest run.")


class StepSerializer(serializers.Serializer):
    place = serializers.IntegerField(help_text="Its position in this list.")
    after = serializers.ListField(child=serializers.IntegerField(), help_text="The places of its upstreams.")
    trigger = serializers.IntegerField(source="trigger.pk", allow_null=True)
    name = serializers.CharField(source="trigger.name", allow_null=True)
    run = serializers.IntegerField(source="run.pk", allow_null=True)
    state = serializers.ChoiceField(StepState.choices)
    note = serializers.CharField()
    expected_end = Instant(allow_null=True)
    deadline = Instant(allow_null=True)
    at_risk = serializers.BooleanField()
    late = serializers.BooleanField()


class ChainSerializer(serializers.Serializer):
    date = serializers.DateField()
    steps = StepSerializer(many=True)
