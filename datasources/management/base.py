"""What the commands that run a source share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.management import CommandError

from datasources.inputs import store_upload
from datasources.jobs.lifecycle import AnyJob
from datasources.jobs.starting import perform_now
from datasources.jobs.tracker import Observer
from datasources.models import Run, Source, Status, Trigger
from datasources.runs.reports import run_report
from datasources.sources.saving import source_named
from workspaces.commands import ACTOR, WorkspaceCommand
from workspaces.errors import UserError
from workspaces.models import Workspace


def existing_source(workspace: Workspace, name: str) -> Source:
    if source := source_named(workspace, name):
        return source
    raise UserError(f"The workspace “{workspace}” has no source named “{name}”.")


def existing_run(workspace: Workspace, number: int) -> Run:
    if run := Run.objects.filter(source__workspace=workspace, pk=number).first():
        return run
    raise UserError(f"The workspace “{workspace}” has no run {number}.")


def opened(path: str) -> "File[bytes]":
    try:
        return File(Path(path).open("rb"))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {(error.strerror or '').lower()}.") from None


class JobCommand(WorkspaceCommand):
    def do_job(self, model: type[AnyJob], source: Source, path: str | None, **details: Any) -> AnyJob:
        upload = None
        if path is not None:
            with opened(path) as file:
                upload = store_upload(source, file)
        with self._progress_bar() as observer:
            return perform_now(model, source, upload, observer, trigger=Trigger.COMMAND, actor=ACTOR, **details)

    @contextmanager
    def _progress_bar(self) -> Iterator[Observer | None]:
        if not self.stderr.isatty():
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda now: bar.update(
                task, description=f"{now.label} ({now.read:,} read)", completed=min(now.share, 0.99)
            )

    def report(self, run: Run) -> None:
        if self.as_json:
            self.print_json(run_report(run))
        else:
            self._describe(run)
        if run.status != Status.SUCCEEDED:
            raise CommandError(run.message)

    def _describe(self, run: Run) -> None:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in run.all_counts.items() if count)
        self.stdout.write(f"{run} of “{run.source}”: {run.status}. {counts}".strip())
        for warning in run.warnings:
            self.stdout.write(f"Warning: {warning}")
        if run.problem_groups:
            self.stdout.write(f"To see its problems: headwater problems {run.pk}")
