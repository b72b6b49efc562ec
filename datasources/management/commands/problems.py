from argparse import ArgumentParser
from typing import Any

from datasources.management.base import existing_run
from datasources.runs.reports import problem_report
from workspaces.commands import WorkspaceCommand
from workspaces.models import Workspace


class Command(WorkspaceCommand):
    help = "Print a run's problems as JSON Lines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("run", metavar="RUN", type=int)

    def run(self, workspace: Workspace, options: dict[str, Any]) -> None:
        for problem in existing_run(workspace, options["run"]).problems.defer("record").iterator():
            self.print_json(problem_report(problem))
