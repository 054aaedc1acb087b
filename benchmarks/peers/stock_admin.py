"""A stock Django changelist of triggers, with the columns and filters that need no code."""

from django.contrib import admin
from django.urls import path

from orchestrator_site import urls
from triggers.models import Trigger

STOCK_FILTER = admin.RelatedFieldListFilter  # named, because the product replaces the default

site = admin.AdminSite("stock")
site.register(
    Trigger,
    list_display=("name", "enabled", "folder", "process", "crontab", "calendar", "target", "next_run_at"),
    list_select_related=("folder", "process", "crontab", "calendar"),
    list_filter=("enabled", ("process", STOCK_FILTER), ("calendar", STOCK_FILTER)),
    search_fields=("name",),
)
urlpatterns = [path("stock/", site.urls), *urls.urlpatterns]
