"""A platform knows people by the address that they had at the last push, which may be nobody's by now."""

import pytest

from recipients import editing, merging
from recipients.mailable import objections_to
from tests.destinations.conftest import on
from tests.support.shop import ANN, BO, CY, EDITOR


@pytest.fixture
def taken_back(shop, out):
    """Ann was pushed as CY, by a run that has been undone."""
    shop.run(f"client_id,email,city\n1,{ANN},Brno\n2,{BO},Lyon\n", match="client_id")
    run = shop.run(f"client_id,email,city\n1,{CY},Brno\n2,{BO},Lyon\n")
    out.push()
    shop.undo(run)


@on("mailchimp")
@pytest.mark.parametrize(("block", "found"), [("unsubscribed", {ANN: "unsubscribed"}), ("bounced", {})])
def test_an_opt_out_there_reaches_the_person_and_a_bounce_does_not(shop, out, taken_back, block, found):
    out.there.leave(CY, block)
    out.push()
    assert (objections_to(shop.workspace, [ANN]), ANN in out.cities()) == (found, not found)


@on("mailchimp", "feed")
def test_an_opt_out_here_stops_mail_to_the_address_at_once(out, taken_back):
    out.set(paused=True)
    out.opt_out(ANN)
    out.tick()
    assert out.cities() == {BO: "Lyon"}


@on("mailchimp")
def test_an_opt_out_of_a_released_address_is_not_the_persons(shop, out):
    out.start()
    editing.edit_recipient(shop.recipient(ANN), CY, {}, EDITOR)
    merging.release_alias(shop.recipient(CY), ANN, EDITOR)
    out.there.leave(ANN, "unsubscribed")
    out.push()
    assert shop.opted_out() == [ANN]
