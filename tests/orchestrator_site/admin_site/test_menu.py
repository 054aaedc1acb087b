from tests.support.browser import signed_in


def test_a_page_without_an_entry_lights_the_one_that_it_belongs_with(world):
    client = signed_in(world.admin)
    for path, wanted in {
        "feed/": "Forecast",
        "feed/add/": "Forecast",
        "evidencepack/download/": "Non-working day changes",
        "timetrigger/add/": "All triggers",
    }.items():
        menu = client.get(f"/admin/triggers/{path}").context["menu"]()
        assert [entry.title for section in menu for entry in section.entries if entry.active] == [wanted]
