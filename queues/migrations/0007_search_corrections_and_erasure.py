from typing import Any

import queues.search.models
from django.db import migrations, models


def create_text_index(apps: Any, schema_editor: Any) -> None:
    """After migrate, `queues.search.indexing` adds the triggers that feed it, and indexes the stored items."""
    if schema_editor.connection.vendor == "postgresql":
        # Every search reads the whole list of pending changes, so it is kept short.
        schema_editor.execute(
            "CREATE INDEX queues_searchindex ON queues_searchentry USING gin (tokens) "
            "WITH (gin_pending_list_limit = 512)"
        )
    else:
        schema_editor.execute(
            "CREATE VIRTUAL TABLE queues_searchindex USING fts5(tokens, content=queues_searchentry, "
            "content_rowid=id, tokenize=ascii, detail=none, columnsize=0)"
        )


def drop_text_index(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        for name in ("added", "changed", "removed"):
            schema_editor.execute(f"DROP FUNCTION IF EXISTS search_note_{name} CASCADE")
    else:
        for name in ("added", "changed", "removed", "entry_added", "entry_removed"):
            schema_editor.execute(f"DROP TRIGGER IF EXISTS search_{name}")
        schema_editor.execute("DROP TABLE queues_searchindex")


class Migration(migrations.Migration):

    dependencies = [
        ('queues', '0006_schema_and_retention'),
    ]

    operations = [
        migrations.CreateModel(
            name='SearchBacklog',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first_id', models.BigIntegerField()),
                ('last_id', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='SearchEntry',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('reference', models.TextField()),
                ('text', models.TextField()),
                ('tokens', queues.search.models.TokensField()),
            ],
        ),
        migrations.AddField(
            model_name='queueitem',
            name='erased_at',
            field=models.DateTimeField(blank=True, null=True, verbose_name='erased'),
        ),
        migrations.AddField(
            model_name='queueitem',
            name='retried_by',
            field=models.TextField(blank=True, null=True, verbose_name='retried by'),
        ),
        migrations.AddField(
            model_name='queueitem',
            name='retry_reason',
            field=models.TextField(blank=True, null=True, verbose_name='reason for the retry'),
        ),
        migrations.RunPython(create_text_index, drop_text_index),
    ]
