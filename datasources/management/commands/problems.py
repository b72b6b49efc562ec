from typing import Any

from datasources.management.base import RunCommand
from datasources.models import Run
from datasources.runs.reports import problem_report


class Command(RunCommand):
    help = "Print a run's problems as JSON Lines."

    def act_on(self, run: Run, options: dict[str, Any]) -> None:
        for problem in run.problems.defer("record").iterator():
            self.print_json(problem_report(problem))
