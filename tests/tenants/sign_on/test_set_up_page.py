from tests.support.browser import signed_in

CANCEL = '<a class="btn" href="/admin/account/">Cancel</a>'


def test_the_set_up_can_be_cancelled_only_while_a_factor_is_optional(world, settings):
    client = signed_in(world.user("operator"))
    assert CANCEL in client.get("/admin/account/second-factor/").text

    settings.SECOND_FACTOR_REQUIRED = True
    page = client.get("/admin/account/second-factor/").text

    assert (CANCEL in page, "Turn it on" in page) == (False, True)
