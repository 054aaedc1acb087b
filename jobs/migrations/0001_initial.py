import django.core.validators
import django.db.models.deletion
import jobs.models.process
import tenants.clock
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.tenant', verbose_name='tenant')),
            ],
            options={
                'verbose_name': 'account',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Environment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.tenant', verbose_name='tenant')),
            ],
            options={
                'verbose_name': 'environment',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('process_name', models.CharField(max_length=200, verbose_name='process')),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('running', 'Running'), ('stopping', 'Stopping'), ('terminating', 'Terminating'), ('suspended', 'Suspended'), ('resumed', 'Resumed'), ('successful', 'Successful'), ('faulted', 'Faulted'), ('stopped', 'Stopped')], default='pending', max_length=12, verbose_name='state')),
                ('info', models.TextField(blank=True, verbose_name='information')),
                ('priority', models.PositiveSmallIntegerField(verbose_name='priority')),
                ('input_arguments', models.JSONField(default=dict, verbose_name='input arguments')),
                ('output_arguments', models.JSONField(default=dict, verbose_name='output arguments')),
                ('trigger_id', models.BigIntegerField(null=True)),
                ('trigger_name', models.CharField(blank=True, max_length=200, verbose_name='trigger')),
                ('scheduled_for', models.DateTimeField(null=True, verbose_name='scheduled for')),
                ('started_by', models.CharField(blank=True, max_length=200, verbose_name='started by')),
                ('for_hostname', models.CharField(blank=True, max_length=255)),
                ('hostname', models.CharField(blank=True, max_length=255, verbose_name='hostname')),
                ('package_version', models.CharField(blank=True, max_length=100, verbose_name='package version')),
                ('session', models.UUIDField(null=True)),
                ('run', models.PositiveIntegerField(default=0)),
                ('exit_code', models.BigIntegerField(null=True, verbose_name='exit code')),
                ('outcome_unknown', models.BooleanField(default=False, verbose_name='outcome unknown')),
                ('claimed_item', models.BooleanField(default=False)),
                ('gave_result', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(verbose_name='created')),
                ('started_at', models.DateTimeField(null=True, verbose_name='started')),
                ('ended_at', models.DateTimeField(null=True, verbose_name='ended')),
                ('stop_at', models.DateTimeField(null=True, verbose_name='soft stop at')),
                ('kill_at', models.DateTimeField(null=True, verbose_name='kill at')),
                ('alert_at', models.DateTimeField(null=True)),
                ('alert_running_seconds', models.PositiveIntegerField(null=True)),
                ('folder', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to='tenants.folder', verbose_name='folder')),
                ('for_account', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'job',
            },
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.BigIntegerField()),
                ('end', models.BigIntegerField()),
                ('text', models.TextField()),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='log_chunks', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Machine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('runtimes', models.PositiveIntegerField(default=10, help_text='How many jobs its robots may run at once.', validators=[django.core.validators.MaxValueValidator(100000)], verbose_name='runtimes')),
                ('key_digest', models.CharField(editable=False, max_length=64, null=True, unique=True)),
                ('folders', models.ManyToManyField(blank=True, help_text='Leave empty to serve every folder.', to='tenants.folder', verbose_name='folders')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.tenant', verbose_name='tenant')),
            ],
            options={
                'verbose_name': 'machine',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='job',
            name='for_machine',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.machine', verbose_name='machine'),
        ),
        migrations.CreateModel(
            name='Package',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('version', models.CharField(max_length=100, verbose_name='version')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('requires_python', models.TextField(blank=True, verbose_name='Python')),
                ('dependencies', models.JSONField(blank=True, default=list, verbose_name='dependencies')),
                ('command', models.JSONField(verbose_name='command')),
                ('arguments', models.JSONField(blank=True, default=dict, verbose_name='default arguments')),
                ('declared_trigger', models.JSONField(blank=True, null=True, verbose_name='declared trigger')),
                ('sha256', models.CharField(max_length=64, verbose_name='SHA-256')),
                ('size', models.PositiveIntegerField(verbose_name='size in bytes')),
                ('published_at', models.DateTimeField(default=tenants.clock.now, verbose_name='published')),
                ('published_by', models.CharField(max_length=200, verbose_name='published by')),
                ('folder', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.folder', verbose_name='folder')),
            ],
            options={
                'verbose_name': 'package',
                'ordering': ['name', '-id'],
            },
        ),
        migrations.AddField(
            model_name='job',
            name='package',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.package', verbose_name='package'),
        ),
        migrations.CreateModel(
            name='Process',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('description', models.TextField(blank=True, max_length=2000, verbose_name='description')),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('command', models.JSONField(blank=True, default=list, validators=[jobs.models.process.validate_command], verbose_name='command')),
                ('input_arguments', models.JSONField(blank=True, default=dict, verbose_name='default arguments')),
                ('priority', models.PositiveSmallIntegerField(default=45, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='job priority')),
                ('pinned', models.BooleanField(default=False, help_text='Stay on this version when a later one is published.', verbose_name='pinned')),
                ('environment', models.ForeignKey(blank=True, help_text='Leave empty to run on any robot whose machine serves the folder.', null=True, on_delete=django.db.models.deletion.PROTECT, to='jobs.environment', verbose_name='environment')),
                ('folder', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.folder', verbose_name='folder')),
                ('package', models.ForeignKey(blank=True, help_text='A package brings its own command. Choosing an earlier version pins it.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='processes', to='jobs.package', verbose_name='package')),
            ],
            options={
                'verbose_name': 'process',
                'verbose_name_plural': 'processes',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='job',
            name='process',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, to='jobs.process', verbose_name='process'),
        ),
        migrations.CreateModel(
            name='Robot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('hostname', models.CharField(max_length=255, verbose_name='hostname')),
                ('drained', models.BooleanField(default=False, help_text='It finishes its job, and takes no new one.', verbose_name='drained')),
                ('session', models.UUIDField(editable=False, null=True)),
                ('connected', models.BooleanField(default=False, editable=False)),
                ('last_seen_at', models.DateTimeField(editable=False, null=True, verbose_name='last seen')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='robots', to='jobs.account', verbose_name='account')),
                ('machine', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='robots', to='jobs.machine', verbose_name='machine')),
            ],
            options={
                'verbose_name': 'robot',
                'ordering': ['hostname', 'id'],
            },
        ),
        migrations.AddField(
            model_name='job',
            name='for_robot',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.robot', verbose_name='assigned robot'),
        ),
        migrations.AddField(
            model_name='job',
            name='robot',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.robot', verbose_name='robot'),
        ),
        migrations.AddField(
            model_name='environment',
            name='robots',
            field=models.ManyToManyField(blank=True, related_name='environments', to='jobs.robot', verbose_name='robots'),
        ),
        migrations.CreateModel(
            name='Secret',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('description', models.TextField(blank=True, max_length=2000, verbose_name='description')),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('encrypted_value', models.TextField(editable=False)),
                ('folder', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.folder', verbose_name='folder')),
            ],
            options={
                'verbose_name': 'secret',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='process',
            name='secrets',
            field=models.ManyToManyField(blank=True, help_text='Its jobs get these as environment variables.', related_name='processes', to='jobs.secret', verbose_name='secrets'),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.UniqueConstraint(fields=('tenant', 'name'), name='account_name_in_tenant', violation_error_code='name_in_use', violation_error_message='This name is already in use.'),
        ),
        migrations.AddConstraint(
            model_name='logchunk',
            constraint=models.UniqueConstraint(fields=('job', 'start'), name='log_chunk_stored_once'),
        ),
        migrations.AddConstraint(
            model_name='machine',
            constraint=models.UniqueConstraint(fields=('tenant', 'name'), name='machine_name_in_tenant', violation_error_code='name_in_use', violation_error_message='This name is already in use.'),
        ),
        migrations.AddConstraint(
            model_name='package',
            constraint=models.UniqueConstraint(fields=('folder', 'name', 'version'), name='package_version_in_folder'),
        ),
        migrations.AddConstraint(
            model_name='robot',
            constraint=models.UniqueConstraint(fields=('machine', 'hostname', 'account'), name='one_robot_per_identity', violation_error_message='This machine already has a robot with this hostname and account.'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('ended_at', None)), fields=['for_robot', '-priority', 'id'], name='job_open'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('ended_at', None)), fields=['process', 'state'], name='job_counted'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('ended_at', None)), fields=['trigger_id', 'state'], name='job_own'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['process', '-id'], name='job_by_process'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['trigger_id', '-id'], name='job_by_trigger'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['state', '-id'], name='job_by_state'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['state', 'folder', '-id'], name='job_by_folder'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('ended_at__isnull', False)), fields=['ended_at'], name='job_ended'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(condition=models.Q(('ended_at', None), ('robot__isnull', False)), fields=('robot',), name='one_job_per_robot'),
        ),
        migrations.AddConstraint(
            model_name='environment',
            constraint=models.UniqueConstraint(fields=('tenant', 'name'), name='environment_name_in_tenant', violation_error_code='name_in_use', violation_error_message='This name is already in use.'),
        ),
        migrations.AddConstraint(
            model_name='secret',
            constraint=models.UniqueConstraint(fields=('folder', 'name'), name='secret_name_in_folder', violation_error_code='name_in_use', violation_error_message='This name is already in use in this folder.'),
        ),
        migrations.AddConstraint(
            model_name='process',
            constraint=models.UniqueConstraint(fields=('folder', 'name'), name='process_name_in_folder', violation_error_code='name_in_use', violation_error_message='This name is already in use in this folder.'),
        ),
    ]
