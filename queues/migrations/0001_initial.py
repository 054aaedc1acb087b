import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.text
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0001_initial'),
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Queue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('description', models.TextField(blank=True, max_length=2000, verbose_name='description')),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('max_retries', models.PositiveSmallIntegerField(default=0, help_text='How often an item is tried again after an application failure.', validators=[django.core.validators.MaxValueValidator(100)], verbose_name='retries')),
                ('retry_delay_seconds', models.PositiveIntegerField(default=0, validators=[django.core.validators.MaxValueValidator(2592000)], verbose_name='retry delay in seconds')),
                ('retry_abandoned', models.BooleanField(default=False, help_text='Such an item may be processed twice.', verbose_name='retry abandoned items')),
                ('unique_reference', models.BooleanField(default=False, verbose_name='unique references')),
                ('folder', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.folder', verbose_name='folder')),
                ('shared_with', models.ManyToManyField(blank=True, related_name='shared_queues', to='tenants.folder', verbose_name='shared with')),
            ],
            options={
                'verbose_name': 'queue',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='QueueItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(db_index=True, default=uuid.uuid4)),
                ('status', models.CharField(choices=[('new', 'New'), ('in_progress', 'In progress'), ('successful', 'Successful'), ('failed', 'Failed'), ('retried', 'Retried'), ('abandoned', 'Abandoned'), ('deleted', 'Deleted')], default='new', max_length=12, verbose_name='status')),
                ('content', models.JSONField(verbose_name='content')),
                ('reference', models.CharField(blank=True, max_length=200, verbose_name='reference')),
                ('priority', models.CharField(choices=[('high', 'High'), ('normal', 'Normal'), ('low', 'Low')], default='normal', max_length=6, verbose_name='priority')),
                ('defer_until', models.DateTimeField(blank=True, null=True, verbose_name='deferred until')),
                ('deadline', models.DateTimeField(blank=True, null=True, verbose_name='deadline')),
                ('rank', models.GeneratedField(db_persist=True, expression=django.db.models.expressions.CombinedExpression(models.Case(models.When(deadline=None, then=3), default=0), '+', models.Case(models.When(priority='high', then=0), models.When(priority='normal', then=1), default=2)), output_field=models.SmallIntegerField())),
                ('retry_number', models.PositiveIntegerField(default=0, verbose_name='retry number')),
                ('progress', models.TextField(blank=True, verbose_name='progress')),
                ('output', models.JSONField(default=dict, verbose_name='output')),
                ('error_type', models.CharField(blank=True, choices=[('application', 'Application'), ('business', 'Business')], max_length=12, verbose_name='error type')),
                ('reason', models.TextField(blank=True, verbose_name='reason')),
                ('note', models.TextField(blank=True, verbose_name='note')),
                ('created_at', models.DateTimeField(verbose_name='created')),
                ('started_at', models.DateTimeField(null=True, verbose_name='started')),
                ('ended_at', models.DateTimeField(null=True, verbose_name='ended')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='items', to='jobs.job')),
                ('queue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='queues.queue', verbose_name='queue')),
            ],
            options={
                'verbose_name': 'queue item',
            },
        ),
        migrations.AddConstraint(
            model_name='queue',
            constraint=models.UniqueConstraint(models.F('folder'), django.db.models.functions.text.Lower('name'), name='queue_name_in_folder', violation_error_code='name_in_use', violation_error_message='This name is already in use in this folder.'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(condition=models.Q(('status', 'new')), fields=['queue', 'rank', 'deadline', 'id'], name='item_next'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(condition=models.Q(('defer_until__isnull', False), ('status', 'new')), fields=['queue', 'defer_until'], name='item_deferred'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(condition=models.Q(('status', 'in_progress')), fields=['started_at'], name='item_held'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(fields=['queue', 'status', '-id'], name='item_by_status'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(condition=models.Q(('job__isnull', False)), fields=['job'], name='item_by_job'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(fields=['queue', 'reference'], name='item_by_reference'),
        ),
        migrations.AddIndex(
            model_name='queueitem',
            index=models.Index(condition=models.Q(('ended_at__isnull', False)), fields=['ended_at'], name='item_ended'),
        ),
    ]
