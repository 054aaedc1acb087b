import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from calendars import running_out
from calendars.models import Calendar
from tenants.models import Alert, AuditEntry
from tests.support.samples import HOLIDAY_FEED


@pytest.fixture
def calendar(clock, world):
    return world.calendar("2027-12-24", "2027-12-25", name="Office")


@pytest.fixture
def url(calendar):
    return f"/api/v1/calendars/{calendar.pk}/"


def stored(api, url, query=""):
    return [day["date"] for day in api.get(f"{url}days/{query}").json()["results"]]


def upload(api, url, content, **options):
    file = SimpleUploadedFile("holidays", content.encode() if isinstance(content, str) else content)
    return api.post(f"{url}import/", {"file": file, **options}, format="multipart")


def dates(lines):
    return [line["date"] for line in lines]


def test_a_new_tenant_has_an_empty_bank_holiday_calendar(api):
    (calendar,) = api.get("/api/v1/calendars/").json()["results"]
    assert (calendar["name"], calendar["last_date"], calendar["timezone"]) == ("BankHoliday", None, None)


def test_a_calendar_is_made_with_days_off_and_a_zone(api):
    made = api.post(
        "/api/v1/calendars/", {"name": "Tokyo", "weekly_days_off": ["sun", "sat"], "timezone": "Asia/Tokyo"}
    )
    assert made.status_code == 201
    assert (made.json()["weekly_days_off"], made.json()["timezone"]) == (["sat", "sun"], "Asia/Tokyo")


def test_each_date_added_or_removed_is_audited_with_its_reason(api, url):
    assert api.post(f"{url}days/", {"date": "2028-01-01", "name": "New Year"}).status_code == 201
    assert api.delete(f"{url}days/2027-12-24/?reason=We work").status_code == 204
    assert stored(api, url) == ["2027-12-25", "2028-01-01"]
    assert stored(api, url, "?year=2028") == ["2028-01-01"]
    removed, added, *_ = api.get("/api/v1/audit/?object_type=calendar").json()["results"]
    assert (list(removed["before"]), removed["reason"], removed["folder"]) == (
        ["2027-12-24"],
        "We work",
        None,
    )
    assert added["after"] == {"2028-01-01": {"name": "New Year", "worked": False}}


@pytest.mark.parametrize("date", ["2027-01-01", "2027-02-30"])
def test_removing_a_date_that_is_not_there_is_not_found(api, url, date):
    assert api.delete(f"{url}days/{date}/").status_code == 404


def test_dates_at_the_ends_of_time_are_refused(api, url):
    assert "1900 to 2199" in api.post(f"{url}days/", {"date": "9999-12-31"}).json()["date"][0]


def test_a_tenant_can_require_a_reason_on_every_path(world, api, url):
    world.update(world.tenant, calendar_reason_required=True)
    refusals = [
        api.post(f"{url}days/", {"date": "2028-01-01"}),
        api.delete(f"{url}days/2027-12-24/"),
        api.patch(url, {"weekly_days_off": ["sun"]}),
        api.patch(url, {"timezone": "Asia/Tokyo"}),
        upload(api, url, HOLIDAY_FEED),
        api.delete(url),
    ]
    assert [(each.status_code, "reason" in each.json()) for each in refusals] == [(400, True)] * 6
    assert stored(api, url) == ["2027-12-24", "2027-12-25"]
    assert api.patch(url, {"weekly_days_off": ["sun"], "reason": "Policy"}).status_code == 200
    assert api.delete(f"{url}?reason=Closed").status_code == 204


def test_a_calendar_in_use_keeps_its_dates_when_its_deletion_is_refused(world, api, calendar, url):
    world.time_trigger(name="Payroll", calendar=calendar)
    entries = AuditEntry.objects.count()
    refused = api.delete(url)
    assert (refused.status_code, "Payroll" in refused.json()["detail"]) == (409, True)
    assert (len(stored(api, url)), AuditEntry.objects.count()) == (2, entries)


def test_two_editors_merge_unless_they_touch_the_same_date(api, url):
    seen = api.get(f"{url}version/").json()["version"]
    api.post(f"{url}edit/", {"seen": seen, "put": [{"date": "2027-05-01", "name": "Theirs"}]})
    assert api.post(f"{url}edit/", {"seen": seen, "remove": ["2027-12-24"]}).status_code == 200
    clash = api.post(f"{url}edit/", {"seen": seen, "put": [{"date": "2027-05-01"}, {"date": "2027-05-02"}]})
    assert (clash.status_code, "2027-05-01" in clash.json()["detail"]) == (409, True)
    assert stored(api, url) == ["2027-05-01", "2027-12-25"]


def test_a_dry_run_tells_what_would_change_and_stores_nothing(api, url):
    result = upload(api, url, HOLIDAY_FEED, mode="replace", dry_run=True).json()
    assert [dates(result[effect]) for effect in ("added", "removed", "renamed", "left_out")] == [
        ["2027-05-01"],
        ["2027-12-24"],
        ["2027-12-25"],
        ["2027-02-08"],
    ]
    assert stored(api, url) == ["2027-12-24", "2027-12-25"]


def test_entries_can_be_left_out_and_observances_taken_in(api, url):
    upload(api, url, HOLIDAY_FEED, leave_out=["2027-05-01"], include=["2027-02-08"])
    assert stored(api, url) == ["2027-02-08", "2027-12-24", "2027-12-25"]


def test_one_bad_row_stops_the_whole_import(api, url):
    refused = upload(api, url, "2027-05-01\n2027-02-30", mode="replace")
    assert (refused.status_code, "Row 2" in refused.json()["file"][0]) == (400, True)
    assert stored(api, url) == ["2027-12-24", "2027-12-25"]


def test_an_ambiguous_file_is_answered_with_the_field_to_fill(api, url):
    assert "date_order" in upload(api, url, "01/02/2027").json()
    assert dates(upload(api, url, "01/02/2027", date_order="dmy").json()["added"]) == ["2027-02-01"]


def test_a_country_is_imported_from_this_year_on(api, url):
    added = dates(api.post(f"{url}import/country/", {"country": "de", "region": "BY"}).json()["added"])
    assert (added[:2], added[-1]) == (["2027-01-01", "2027-01-06"], "2031-12-26")
    assert "region" in api.post(f"{url}import/country/", {"country": "de", "region": "XX"}).json()


@pytest.mark.parametrize("extension", ["ics", "csv"])
def test_replacing_a_calendar_with_its_own_export_changes_nothing(api, url, extension):
    api.post(
        f"{url}edit/",
        {"put": [{"date": "2027-05-01", "name": "May"}, {"date": "2027-05-08", "worked": True}]},
    )
    exported = api.get(f"{url}export/{extension}/", HTTP_ACCEPT="text/*").content
    entries = AuditEntry.objects.count()
    assert len(upload(api, url, exported, mode="replace").json()["unchanged"]) == 3
    assert AuditEntry.objects.count() == entries


def test_a_calendar_in_use_warns_once_when_its_dates_run_out_within_60_days(clock, world, api, calendar, url):
    world.calendar("2027-01-05", name="Unused")
    world.time_trigger(calendar=calendar)
    world.time_trigger(calendar=Calendar.objects.get(name="BankHoliday"))
    alerts = Alert.objects.filter(object_type="calendar")
    clock.set("2027-10-25 12:00")
    running_out.warn_of_all()
    assert not alerts.exists()
    clock.set("2027-10-26 12:00")
    running_out.warn_of_all()
    running_out.warn_of_all()
    assert (alerts.get().count, alerts.get().message) == (1, api.get(url).json()["warning"])
    assert "Office has no non-working dates after 2027-12-25" in alerts.get().message
