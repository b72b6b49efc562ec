from typing import Any

from datasources.management.base import RunCommand
from datasources.models import Run
from datasources.runs.decisions import discard
from workspaces.commands import ACTOR


class Command(RunCommand):
    help = "Throw a held run's input away."

    def act_on(self, run: Run, options: dict[str, Any]) -> None:
        discard(run, ACTOR)
        self.say(run, [run.message])
