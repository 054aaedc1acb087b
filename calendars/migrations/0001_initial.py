import calendars.models
import django.db.models.deletion
import timezone_field.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Calendar',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('weekly_days_off', models.JSONField(blank=True, default=list, validators=[calendars.models.validate_weekdays], verbose_name='weekly days off')),
                ('timezone', timezone_field.fields.TimeZoneField(blank=True, help_text="Leave empty to use the tenant's time zone.", null=True, verbose_name='time zone')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='tenants.tenant', verbose_name='tenant')),
            ],
            options={
                'verbose_name': 'calendar',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='CalendarChange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('calendar_id', models.BigIntegerField(db_index=True)),
                ('calendar_name', models.CharField(max_length=100, verbose_name='calendar')),
                ('kind', models.CharField(choices=[('dates', 'Dates'), ('import', 'Import'), ('weekly_days_off', 'Weekly days off'), ('timezone', 'Time zone'), ('calendar', 'Calendar created, renamed or deleted'), ('trigger', "A trigger's use of it"), ('start', 'Started on a non-working day')], max_length=20, verbose_name='kind')),
                ('summary', models.TextField(verbose_name='change')),
                ('entry', models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='tenants.auditentry')),
            ],
            options={
                'verbose_name': 'non-working day change',
            },
        ),
        migrations.CreateModel(
            name='CalendarDay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField(verbose_name='date')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('worked', models.BooleanField(default=False, verbose_name='worked')),
                ('calendar', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='days', to='calendars.calendar')),
            ],
            options={
                'verbose_name': 'calendar day',
            },
        ),
        migrations.CreateModel(
            name='ChangedDate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField(db_index=True, verbose_name='date')),
                ('action', models.CharField(choices=[('added', 'Made non-working'), ('removed', 'No longer non-working'), ('renamed', 'Renamed'), ('exception_added', 'Made a worked exception'), ('exception_removed', 'No longer a worked exception'), ('started', 'Started by hand')], max_length=20, verbose_name='change')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('change', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='dates', to='calendars.calendarchange')),
            ],
        ),
        migrations.AddConstraint(
            model_name='calendar',
            constraint=models.UniqueConstraint(fields=('tenant', 'name'), name='calendar_name_in_tenant', violation_error_code='name_in_use', violation_error_message='This name is already in use.'),
        ),
        migrations.AddConstraint(
            model_name='calendarday',
            constraint=models.UniqueConstraint(fields=('calendar', 'date'), name='one_entry_per_date'),
        ),
        migrations.AddConstraint(
            model_name='changeddate',
            constraint=models.UniqueConstraint(fields=('change', 'date'), name='date_once_per_change'),
        ),
    ]
