from jobs import actions, logs
from jobs.models import Secret, Variable
from jobs.start_payload import briefing_for
from tenants.models import AuditEntry, Folder
from tests.support.browser import signed_in
from tests.support.routes import FormValues

URL = "/api/v1/variables/"


def refusal(response, field):
    assert response.status_code == 400, response.content
    return response.json()[field][0]


def test_a_variable_is_readable_audited_and_kept_while_it_is_listed(world, api):
    made = api.post(URL, {"name": "ERP_URL", "value": " https://test "}).json()
    one, process = f"{URL}{made['id']}/", f"/api/v1/processes/{world.process().pk}/"
    assert api.patch(process, {"variables": [made["id"]]}).json()["variables"] == [made["id"]]

    api.patch(one, {"value": ""})

    entry = AuditEntry.objects.latest("pk")
    assert (entry.before, entry.after) == ({"value": " https://test "}, {"value": ""})
    operator = world.api(world.user("operator"))
    assert operator.get(one).json()["value"] == ""
    assert operator.patch(one, {"value": "mine"}).status_code == 403
    assert api.delete(one).status_code == 409
    api.patch(process, {"variables": []})
    assert api.delete(one).status_code == 204


def test_what_no_environment_could_hold_is_refused(world, api):
    for name, why in {"two words": "letters, digits", "path": "itself", "UIPATH_URL": "itself"}.items():
        assert why in refusal(api.post(URL, {"name": name, "value": "x"}), "name")
    assert "32,000 bytes" in refusal(api.post(URL, {"name": "LONG", "value": "é" * 16_001}), "value")
    *long, short = [world.create(Variable, name=f"V{n}", value="x" * 31_000 * (n < 4)) for n in range(5)]
    process = f"/api/v1/processes/{world.process(variables=[*long, short]).pk}/"

    assert "128,000" in refusal(api.patch(f"{URL}{short.pk}/", {"value": "x" * 5000}), "value")
    further = world.create(Variable, name="FURTHER", value="x" * 5000)
    assert "128,000" in refusal(
        api.patch(process, {"variables": [v.pk for v in (*long, further)]}), "variables"
    )
    elsewhere = world.create(Variable, name="ELSEWHERE", folder=world.create(Folder))
    assert "folder" in refusal(api.patch(process, {"variables": [elsewhere.pk]}), "variables")


def test_a_process_never_has_two_of_one_name(world, api):
    url, other, twin = (world.create(Variable, name=name) for name in ("URL", "OTHER", "bank"))
    bank, second = (world.create(Secret, name=name, value="x") for name in ("BANK", "URL"))
    process = f"/api/v1/processes/{world.process(name='Pay', variables=[url, other], secrets=[bank]).pk}/"

    for address, field, value in [
        (process, "variables", [twin.pk]),
        (process, "secrets", [second.pk]),
        (f"{URL}{url.pk}/", "name", "BANK"),
        (f"{URL}{url.pk}/", "name", "other"),
        (f"/api/v1/secrets/{bank.pk}/", "name", "OTHER"),
    ]:
        assert "Process Pay would have" in refusal(api.patch(address, {field: value}), field)
    assert api.patch(f"{URL}{url.pk}/", {"name": "url"}).status_code == 200
    assert api.patch(process, {"variables": [twin.pk], "secrets": [second.pk]}).status_code == 200


def test_the_form_drops_a_pasted_line_break_and_keeps_an_untouched_value(world):
    client = signed_in(world.admin)
    client.post("/admin/jobs/variable/add/", {"name": "URL", "value": "a\r\n", "folder": world.folder.pk})
    variable = Variable.objects.get()
    assert variable.value == "a"
    world.update(variable, value="b\n")
    page = f"/admin/jobs/variable/{variable.pk}/change/"

    client.post(page, FormValues(client.get(page).text).values | {"value": "b\r\n", "description": "New"})

    assert Variable.objects.values_list("value", "description").get() == ("b\n", "New")
    world.update(variable, value="\nc")
    assert ">\n\nc</textarea>" in client.get(page).text  # A browser drops the first line break.


def test_a_job_gets_what_its_process_lists_in_a_way_that_its_agent_reads(world):
    world.create(Variable, name="UNLISTED", value="no")
    process = world.process(variables=[world.create(Variable, name="CLIENT", value="7")])
    actions.start_jobs(world.actor, process, count=2)
    robot = world.robot()
    robot.watches_files = True
    robot.save()
    present, old = world.take(robot), world.take(world.robot())

    told = briefing_for(present)
    assert (told["variables"], told["secrets"], logs.size(present)) == ({"CLIENT": "7"}, {}, 0)
    briefing_for(old)  # Its answer was lost.
    told = briefing_for(old)
    assert (told["secrets"], told["log_offset"]) == ({"CLIENT": "7"}, logs.size(old))
    assert logs.read(old)[0].count("too old") == 1
