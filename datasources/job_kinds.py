"""What is particular to runs, analyses and undos as jobs. The runner in `core.jobs` does the rest."""

from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

from core.errors import UserError
from core.jobs.atomic import AtomicKind
from core.jobs.tracker import Tracker
from datasources.alerts.states import note_outcome
from datasources.drops.kept_folder import close_unless_followed
from datasources.inputs import discard_spool, release_input
from datasources.jobs.starting import start
from datasources.models import Analysis, Job, Run, Status, Trigger, Undo
from datasources.runs.analysing import analyse_input
from datasources.runs.importing import import_input
from datasources.runs.undoing import undo_run

SourceJob = TypeVar("SourceJob", bound=Job)


class _SourceKind(AtomicKind[SourceJob]):
    stages = {
        "fetching": "Fetching",
        "unpacking": "Unpacking",
        "analysing": "Looking at the structure",
        "reading": "Reading and checking records",
        "waiting": "Waiting for its turn to write",
        "comparing": "Comparing with stored data",
        "applying": "Saving changes",
        "undoing": "Taking the run back",
    }
    computing_stages = stages.keys() - {"fetching"}

    def explain(self, job: SourceJob, error: Exception) -> str:
        if "row is too big" in str(error) and not isinstance(error, UserError):
            return "A record has more filled columns than a PostgreSQL row can hold. Leave some out of the mapping."
        return super().explain(job, error)

    def keep_files(self, job: SourceJob) -> None:
        release_input(job)

    def discard_files(self, job: SourceJob) -> None:
        discard_spool(job)

    def is_awaited(self, job: SourceJob) -> bool:
        return job.trigger not in (Trigger.SCHEDULE, Trigger.RETRY)

    def server_of(self, job: SourceJob) -> str:
        return "" if job.upload_id or isinstance(job, Undo) else urlsplit(job.source.common.url).netloc


class AnalysisKind(_SourceKind[Analysis]):
    def work(self, job: Analysis, tracker: Tracker) -> None:
        analyse_input(job, tracker)


class UndoKind(_SourceKind[Undo]):
    def work(self, job: Undo, tracker: Tracker) -> None:
        undo_run(job, tracker)


class RunKind(_SourceKind[Run]):
    def work(self, job: Run, tracker: Tracker) -> None:
        import_input(job, tracker)

    def has_ended(self, job: Run) -> None:
        close_unless_followed(job)
        note_outcome(job)

    def successor(self, job: Run) -> Run | None:
        # A command takes a drop's next file itself.
        return job.followers.filter(status=Status.QUEUED).exclude(trigger=Trigger.COMMAND).first()

    def recover(self, job: Run) -> None:
        _run_again(job)


def _run_again(run: Run) -> None:
    """Try a run that died once more, and only once, since the input may be what killed the process."""
    run.refresh_from_db()
    if (
        run.status == Status.FAILED
        and run.trigger in (Trigger.SCHEDULE, Trigger.HAND, Trigger.API)
        and not run.source.config["paused"]
    ):
        details = run.request_details | {"actor": run.actor, "is_preview": run.is_preview}
        if run.upload or not run.upload_name:
            with suppress(UserError):
                # A drop's file is taken through its queue, not from a kept copy.
                start(Run, run.source, None if run.file_name else run.upload, trigger=Trigger.RETRY, **details)
