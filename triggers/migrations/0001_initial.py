import django.core.validators
import django.db.models.deletion
import tenants.clock
import timezone_field.fields
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('calendars', '0001_initial'),
        ('django_celery_beat', '0019_alter_periodictasks_options'),
        ('jobs', '0001_initial'),
        ('queues', '0001_initial'),
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='QuartzSchedule',
            fields=[
                ('crontabschedule_ptr', models.OneToOneField(auto_created=True, on_delete=django.db.models.deletion.CASCADE, parent_link=True, primary_key=True, serialize=False, to='django_celery_beat.crontabschedule')),
                ('second', models.CharField(max_length=240)),
                ('year', models.CharField(blank=True, max_length=700)),
            ],
            bases=('django_celery_beat.crontabschedule',),
        ),
        migrations.CreateModel(
            name='Reminder',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trigger_id', models.BigIntegerField(db_index=True)),
                ('cause', models.CharField(choices=[('schedule', 'Its schedule'), ('by_hand', 'By hand'), ('saved', 'Created, enabled or edited'), ('items_added', 'Items added'), ('item_returned', 'An item was retried or postponed'), ('item_result', 'An item got a result'), ('job_ended', 'A job ended'), ('calendar', 'Its calendar changed'), ('resumed', 'A pause ended'), ('recheck', 'Its re-check'), ('wait_over', 'An item fell due, or a hold ended')], max_length=15)),
                ('added', models.PositiveIntegerField(default=0)),
                ('faulted', models.BooleanField(default=False)),
                ('fruitless', models.BooleanField(default=False)),
                ('overdue_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='PackageRequirements',
            fields=[
            ],
            options={
                'verbose_name': 'package requirements',
                'verbose_name_plural': 'package requirements',
                'proxy': True,
                'indexes': [],
                'constraints': [],
            },
            bases=('jobs.process',),
        ),
        migrations.CreateModel(
            name='Trigger',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('description', models.TextField(blank=True, max_length=2000, verbose_name='description')),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('kind', models.CharField(choices=[('time', 'Time'), ('queue', 'Queue')], editable=False, max_length=5, verbose_name='type')),
                ('enabled', models.BooleanField(default=True, verbose_name='enabled')),
                ('input_arguments', models.JSONField(blank=True, default=dict, verbose_name='input arguments')),
                ('priority', models.PositiveSmallIntegerField(blank=True, help_text="From 1 to 100. Leave empty to use the process's.", null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='job priority')),
                ('timezone', timezone_field.fields.TimeZoneField(blank=True, verbose_name='time zone')),
                ('hostname', models.CharField(blank=True, max_length=255, verbose_name='hostname')),
                ('count_jobs_by', models.CharField(blank=True, choices=[('process', 'All jobs of the process'), ('trigger', "Only this trigger's jobs"), ('none', 'None')], max_length=10, verbose_name='jobs to count')),
                ('disable_at', models.DateTimeField(blank=True, null=True, verbose_name='disable at')),
                ('disable_after_faults', models.PositiveSmallIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000)], verbose_name='disable after faulted jobs in a row')),
                ('stop_strategy', models.CharField(choices=[('soft_stop', 'Soft stop'), ('kill', 'Kill')], default='soft_stop', max_length=10, verbose_name='how to stop')),
                ('stop_after_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)], verbose_name='stop a job after')),
                ('kill_after_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)], verbose_name='then kill it after')),
                ('alert_pending_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)], verbose_name='alert when pending for')),
                ('alert_running_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)], verbose_name='alert when running for')),
                ('target', models.CharField(choices=[('dynamic', 'Any free robot'), ('specific_robots', 'Specific robots'), ('all_robots', 'All robots')], default='dynamic', max_length=20, verbose_name='execution target')),
                ('job_count', models.PositiveIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10000)], verbose_name='jobs')),
                ('missed_runs', models.CharField(choices=[('skip', 'Skip them'), ('run_once', 'Run the latest one'), ('run_all', 'Run them all, up to the latest 100')], default='skip', max_length=10, verbose_name='missed runs')),
                ('on_non_working_day', models.CharField(choices=[('skip', 'Skip the run'), ('next', 'Run on the next working day'), ('previous', 'Run on the working day before')], default='skip', max_length=10, verbose_name='on a non-working day')),
                ('working_day_of_month', models.SmallIntegerField(blank=True, help_text='Keep only the runs on this working day. A negative number counts from the end.', null=True, validators=[django.core.validators.MinValueValidator(-31), django.core.validators.MaxValueValidator(31)], verbose_name='working day of the month')),
                ('min_items', models.PositiveIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='items to start the first job')),
                ('max_jobs', models.PositiveIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10000)], verbose_name='most jobs pending and running')),
                ('items_per_job', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='items for each further job')),
                ('reassess_on_completion', models.BooleanField(default=True, verbose_name='reassess when a job ends')),
                ('scaling', models.CharField(choices=[('backlog', 'Backlog'), ('claims', 'Claims'), ('arrivals', 'Arrivals')], default='backlog', max_length=10, verbose_name='scaling rule')),
                ('working_from', models.TimeField(blank=True, null=True, verbose_name='working hours from')),
                ('working_until', models.TimeField(blank=True, null=True, verbose_name='working hours until')),
                ('declared', models.BooleanField(default=False, editable=False, verbose_name='declared by its package')),
                ('uipath_echo', models.JSONField(blank=True, default=dict, editable=False)),
                ('next_fire_at', models.DateTimeField(editable=False, null=True)),
                ('next_run_at', models.DateTimeField(editable=False, null=True, verbose_name='next run')),
                ('settled_through', models.DateTimeField(editable=False, null=True)),
                ('progress', models.JSONField(blank=True, default=dict, editable=False)),
                ('enabled_at', models.DateTimeField(default=tenants.clock.now, editable=False)),
                ('disabled_reason', models.TextField(blank=True, editable=False, verbose_name='disabled because')),
                ('error', models.TextField(blank=True, editable=False, verbose_name='error')),
                ('recheck_at', models.DateTimeField(editable=False, null=True, verbose_name='next re-check')),
                ('back_off_seconds', models.PositiveIntegerField(default=0, editable=False)),
                ('back_off_until', models.DateTimeField(editable=False, null=True)),
                ('arrived', models.PositiveBigIntegerField(default=0, editable=False)),
                ('alerted_at_maximum', models.BooleanField(default=False, editable=False)),
                ('account', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, to='jobs.account', verbose_name='account')),
                ('calendar', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='triggers', to='calendars.calendar', verbose_name='Non-working day restrictions')),
                ('crontab', models.OneToOneField(editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='triggers.quartzschedule')),
                ('folder', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.folder', verbose_name='folder')),
                ('machine', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, to='jobs.machine', verbose_name='machine')),
                ('process', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='triggers', to='jobs.process', verbose_name='process')),
                ('queue', models.OneToOneField(blank=True, error_messages={'unique': 'This queue already has a trigger, here or in a folder that shares it.'}, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='trigger', to='queues.queue', verbose_name='queue')),
                ('robots', models.ManyToManyField(blank=True, related_name='triggers', to='jobs.robot', verbose_name='robots')),
                ('task', models.OneToOneField(editable=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='django_celery_beat.periodictask')),
            ],
            options={
                'verbose_name': 'trigger',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Firing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outcome', models.CharField(choices=[('started', 'Started'), ('caught_up', 'Missed, then started'), ('pending_limit', 'Jobs already pending'), ('no_robots', 'No robots'), ('skipped', 'Non-working day'), ('missed', 'Missed'), ('paused', 'Paused'), ('not_needed', 'No job needed'), ('at_maximum', 'At its maximum'), ('outside_hours', 'Outside working hours'), ('backing_off', 'Backing off'), ('error', 'Error')], max_length=15, verbose_name='outcome')),
                ('cause', models.CharField(choices=[('schedule', 'Its schedule'), ('by_hand', 'By hand'), ('saved', 'Created, enabled or edited'), ('items_added', 'Items added'), ('item_returned', 'An item was retried or postponed'), ('item_result', 'An item got a result'), ('job_ended', 'A job ended'), ('calendar', 'Its calendar changed'), ('resumed', 'A pause ended'), ('recheck', 'Its re-check'), ('wait_over', 'An item fell due, or a hold ended')], max_length=15, verbose_name='cause')),
                ('reason', models.TextField(verbose_name='reason')),
                ('numbers', models.JSONField(default=dict, verbose_name='numbers')),
                ('jobs_created', models.PositiveIntegerField(default=0, verbose_name='jobs created')),
                ('job_ids', models.JSONField(default=list)),
                ('started_by', models.CharField(blank=True, max_length=200, verbose_name='started by')),
                ('occurrence', models.CharField(max_length=24, null=True)),
                ('scheduled_for', models.DateTimeField(null=True, verbose_name='scheduled for')),
                ('last_scheduled_for', models.DateTimeField(null=True)),
                ('date', models.DateField(verbose_name='date')),
                ('moved_to', models.DateField(null=True, verbose_name='moved to')),
                ('calendar_id', models.BigIntegerField(null=True)),
                ('count', models.PositiveIntegerField(default=1, verbose_name='count')),
                ('first_at', models.DateTimeField(verbose_name='first')),
                ('last_at', models.DateTimeField(verbose_name='last')),
                ('trigger', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='firings', to='triggers.trigger')),
            ],
            options={
                'verbose_name': 'firing',
            },
        ),
        migrations.CreateModel(
            name='QueueTrigger',
            fields=[
            ],
            options={
                'verbose_name': 'queue trigger',
                'proxy': True,
                'indexes': [],
                'constraints': [],
            },
            bases=('triggers.trigger',),
        ),
        migrations.CreateModel(
            name='TimeTrigger',
            fields=[
            ],
            options={
                'verbose_name': 'time trigger',
                'proxy': True,
                'indexes': [],
                'constraints': [],
            },
            bases=('triggers.trigger',),
        ),
        migrations.CreateModel(
            name='DayRecord',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('calendar_id', models.BigIntegerField()),
                ('trigger_id', models.BigIntegerField()),
                ('trigger_name', models.CharField(max_length=200, verbose_name='trigger')),
                ('date', models.DateField(verbose_name='date')),
                ('outcome', models.CharField(choices=[('started', 'Started'), ('caught_up', 'Missed, then started'), ('pending_limit', 'Jobs already pending'), ('no_robots', 'No robots'), ('skipped', 'Non-working day'), ('missed', 'Missed'), ('paused', 'Paused'), ('not_needed', 'No job needed'), ('at_maximum', 'At its maximum'), ('outside_hours', 'Outside working hours'), ('backing_off', 'Backing off'), ('error', 'Error')], max_length=15, verbose_name='outcome')),
                ('moved_to', models.DateField(null=True, verbose_name='moved to')),
                ('by_hand', models.BooleanField(default=False, verbose_name='by hand')),
                ('count', models.PositiveIntegerField(default=0, verbose_name='count')),
                ('jobs_created', models.PositiveIntegerField(default=0, verbose_name='jobs created')),
                ('first_at', models.DateTimeField(verbose_name='first')),
                ('last_at', models.DateTimeField(verbose_name='last')),
                ('folder', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='tenants.folder')),
                ('tenant', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='tenants.tenant')),
            ],
            options={
                'verbose_name': 'day record',
                'verbose_name_plural': 'runs by date',
                'indexes': [models.Index(fields=['calendar_id', 'date'], name='day_record_by_calendar'), models.Index(fields=['trigger_id', 'date'], name='day_record_by_trigger')],
            },
        ),
        migrations.AddIndex(
            model_name='trigger',
            index=models.Index(fields=['kind', 'next_fire_at'], name='trigger_due'),
        ),
        migrations.AddConstraint(
            model_name='trigger',
            constraint=models.UniqueConstraint(fields=('folder', 'name'), name='trigger_name_in_folder', violation_error_code='name_in_use', violation_error_message='This name is already in use in this folder.'),
        ),
        migrations.AddIndex(
            model_name='firing',
            index=models.Index(fields=['trigger', '-id'], name='firing_by_trigger'),
        ),
        migrations.AddIndex(
            model_name='firing',
            index=models.Index(fields=['last_at'], name='firing_by_age'),
        ),
        migrations.AddConstraint(
            model_name='firing',
            constraint=models.UniqueConstraint(condition=models.Q(('occurrence__isnull', False)), fields=('trigger', 'occurrence'), name='occurrence_runs_once'),
        ),
    ]
