"""A destination with its stand-in, and the shortest way to say what happens on either side."""

from datetime import timedelta

from django.db.models import F

from core.jobs.runner import see_through
from datasources.models import ACTIVE
from destinations import scheduling
from destinations.models import Destination, Push
from destinations.pushes.controls import push_now
from destinations.saving import save_destination
from recipients.opt_outs import opt_out
from recipients.privacy import erase
from tests.support.shop import ANN, BO, EDITOR

USUAL = {ANN: "Brno", BO: "Lyon"}
_TIMES = ("read_at", "read_all_at", "compared_at", "last_ended_at", "failed_at", "next_push_at")


def crowd(size, city="Brno"):
    return {f"p{number:04}@example.com": city for number in range(size)}


def done(push, status="succeeded"):
    assert push.status == status, push.message
    return {name: count for name, count in push.counts.items() if count}


class Syncing:
    def __init__(self, shop, there, name="Out"):
        self.shop, self.there, self.destination = shop, there, Destination(workspace=shop.workspace)
        self.set(name=name, list="People", mapping={there.city: "city"}, **there.settings)
        there.connect(self.destination)

    def set(self, **settings):
        save_destination(self.destination, settings, "test")

    def load(self, cities=USUAL):
        """Import a full export, whatever the source's guards would say."""
        text = "email,city,zip\n" + "".join(f"{email},{city},602\n" for email, city in cities.items())
        run = self.shop.run(text, dataset="full", max_removed="off", max_cleared="off")
        assert run.status == "succeeded", run.message
        return run

    def push(self, is_preview=False):
        self.destination.refresh_from_db()
        push = push_now(self.destination, "test", is_preview)
        self.destination.refresh_from_db()
        return push

    def start(self, cities=USUAL):
        self.load(cities)
        assert done(self.push()) == {"created": len(cities)}
        self.there.requests.clear()

    def cities(self):
        return {email: values.get(self.there.city, "") for email, values in self.there.mailed().items()}

    def opt_out(self, email):
        opt_out(self.shop.workspace, email, EDITOR)

    def erase(self, email):
        erase(self.shop.recipient(email), EDITOR)

    def wait(self, **duration):
        """Let time pass, by moving everything that the destination remembers into the past."""
        self.destination.row().update(**{name: F(name) - timedelta(**duration) for name in _TIMES})
        self.destination.pushes.update(finished_at=F("finished_at") - timedelta(**duration))

    def tick(self):
        """Let the scheduler look, and a worker do what it starts. Return those pushes."""
        scheduling.tick()
        pushes = list(Push.objects.filter(status__in=ACTIVE))
        for push in pushes:
            see_through(push)
        self.destination.refresh_from_db()
        return pushes
