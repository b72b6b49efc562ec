"""The overview says that all is well only when it warns of nothing."""

import pytest

from core.models.jobs import Heartbeat
from tests.support.forms import text_of
from tests.support.heartbeats import everything_answers

FINE = "Nothing needs your attention"


@pytest.mark.parametrize("part", ["scheduler", "workers", "senders"])
def test_a_silent_part_takes_the_all_clear_away(shop, viewer, part):
    shop.source()
    everything_answers()
    assert FINE in text_of(viewer.get("/"))
    Heartbeat.objects.filter(name=part).delete()
    page = text_of(viewer.get("/"))
    assert "not been heard from" in page and FINE not in page
