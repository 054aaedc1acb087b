import tomllib

from django.apps import apps

from tests.support.programs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LAYERS = PROJECT["tool"]["importlinter"]["contracts"][0]["layers"]  # the top one first


def test_foreign_keys_point_down_the_layers():
    links = {
        str(field): (model._meta.app_label, field.related_model._meta.app_label)
        for model in apps.get_models()
        for field in model._meta.get_fields()
        if field.concrete and field.is_relation
    }
    ours = {name: ends for name, ends in links.items() if set(ends) <= set(LAYERS)}
    assert ours["triggers.Trigger.process"] == ("triggers", "jobs")
    assert [name for name, (start, end) in ours.items() if LAYERS.index(end) < LAYERS.index(start)] == []
