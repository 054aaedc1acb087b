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
        migrations.AddConstraint(
            model_name='calendar',
            constraint=models.UniqueConstraint(fields=('tenant', 'name'), name='calendar_name_in_tenant', violation_error_code='name_in_use', violation_error_message='This name is already in use.'),
        ),
        migrations.AddConstraint(
            model_name='calendarday',
            constraint=models.UniqueConstraint(fields=('calendar', 'date'), name='one_entry_per_date'),
        ),
    ]
