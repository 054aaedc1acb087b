"""A DRF create view with no authentication, scoping or signal."""

from django.db import models
from django.urls import path
from rest_framework import generics, serializers

from orchestrator_site import urls


class Bare(models.Model):
    content = models.JSONField()

    class Meta:
        app_label = "orchestrator_site"
        db_table = "bare"
        managed = False


class BareSerializer(serializers.ModelSerializer):
    class Meta:
        model = Bare
        fields = ("id", "content")


view = generics.CreateAPIView.as_view(
    serializer_class=BareSerializer, authentication_classes=[], permission_classes=[]
)
urlpatterns = [path("bare/", view), *urls.urlpatterns]
