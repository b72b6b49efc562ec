import shlex
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from core.errors import UserError
from core.jobs.runner import see_through
from datasources.management.base import JobCommand
from datasources.models import Status
from destinations.models import Destination, Push
from destinations.pushes import controls
from destinations.saving import destination_named
from workspaces.commands import ACTOR
from workspaces.models import Workspace


class Command(JobCommand):
    help = "Bring a destination's opt-outs back, and send it what has changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("destination", metavar="NAME")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--dry-run", action="store_true", help="show what it would do, and change nothing")
        instead.add_argument("--approve", action="store_true", help="let its held push go on")
        instead.add_argument("--discard", action="store_true", help="throw its held push away")

    def run(self, workspace: Workspace, options: dict[str, Any]) -> None:
        destination = destination_named(workspace, options["destination"])
        if destination is None:
            raise UserError(f"The workspace “{workspace}” has no destination named “{options['destination']}”.")
        if options["discard"]:
            controls.discard(push := _held(destination), ACTOR)
        elif options["approve"]:
            see_through(push := controls.approve(_held(destination), ACTOR))
        else:
            push = controls.push_now(destination, ACTOR, is_preview=options["dry_run"])
        if self.as_json:
            self.print_json(controls.report_of(push))
        else:
            self._tell(push)
        if push.status in (Status.HELD, Status.FAILED, Status.CANCELLED) and not options["discard"]:
            raise CommandError(push.message, returncode=3 if push.status == Status.HELD else 1)

    def _tell(self, push: Push) -> None:
        counts = (push.counts | push.consent_counts).items()
        outcome = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts if count)
        self.stdout.write(f"{push} of “{push.destination}”: {push.status}. {outcome}".strip())
        for example in push.examples.filter(topic__in=("rejected", "refused_opt_out"))[:10]:
            self.stdout.write(f"Rejected {example.label}: {example.reason}")
        for hold in push.holds if push.is_preview else ():
            self.stdout.write(f"Would be held: {hold['text']}")
        if push.status == Status.HELD:
            self.stdout.write(f"To decide: headwater push {shlex.quote(push.destination.name)} --approve, or --discard")


def _held(destination: Destination) -> Push:
    if push := destination.pushes.filter(status=Status.HELD).first():
        return push
    raise UserError(f"The destination “{destination}” has no push that is held.")
