"""Correcting rejected records, and taking changes back."""

from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.measuring import Figure
from benchmarks.shapes.trial import Trial, in_a_fork, shape
from datasources.corrections import sheet
from datasources.models import Run
from recipients.bulk.choosing import Choice
from tests.support import bulk
from workspaces.accounts import workspace_named


def _last_run(trial: Trial) -> Run:
    return Run.objects.filter(source__workspace=workspace_named(trial.workspace)).latest("pk")


def _half_rejected(trial: Trial, columns: int) -> Path:
    header = ["Email", *(f"Answer {number}" for number in range(columns))]
    return trial.csv(header, ([f"p{row}@{'example.com' * (row % 2)}", *["x"] * columns] for row in range(400)))


@shape(90, "400 people with {} columns, of whom half are rejected")
def wide_rejections(trial: Trial, size: int) -> Figure:
    return trial.command("load", _half_rejected(trial, size), "--list", "People", "--set", "max_rejected=off")


@shape(90, "Downloading 200 rejected records of {} columns")
def wide_download(trial: Trial, size: int) -> Figure:
    wide_rejections(trial, size)
    return in_a_fork(lambda: len("".join(sheet.rejected_records(_last_run(trial)))))


@shape(600, "Undoing a run that changed {} addresses")
def undone_moves(trial: Trial, size: int) -> Figure:
    trial.source('match = "client_id"')
    for domain in ("example.com", "example.org"):
        rows = ([f"p{number}@{domain}", number, "yes"] for number in range(size))
        trial.command("sync", "Odd", "--file", trial.csv(["email", "client_id", "subscribed"], rows))
    return trial.command("undo", _last_run(trial).pk)


@shape(2000, "Undoing the deletion of half of {} people who all have the same event")
def undone_deletion(trial: Trial, size: int) -> Figure:
    trial.source('target = "events"')
    rows = ([f"{('kept', 'gone')[row % 2]}{row}@example.com", "sent", "2024-05-01"] for row in range(size))
    trial.command("sync", "Odd", "--file", trial.csv(["email", "name", "time"], rows))
    shop = SimpleNamespace(workspace=workspace_named(trial.workspace))
    # No worker is there to be told.
    with patch("core.jobs.runner.nudge"):
        deletion = bulk.act(shop, "delete", Choice(search="gone"))
        return in_a_fork(lambda: bulk.undone(deletion))
