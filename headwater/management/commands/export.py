from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from typing import Any

from django.core.management import CommandError

from core.errors import UserError
from delivery.content import content_sources, export_content
from products.tables import export_table, table_named
from recipients.exports import export_events, export_opt_outs, export_recipients
from recipients.lists import list_named, members_of
from recipients.segments.finding import people_in, segment_named
from workspaces.commands import ACTOR, WorkspaceCommand, terminal_bar
from workspaces.locking import fold_inbox
from workspaces.models import Workspace, name_key
from workspaces.reads import note_export


def _export_list(workspace: Workspace, name: str, as_csv: bool) -> Iterator[str]:
    if found := list_named(workspace, name):
        return export_recipients(workspace, members_of(found, reads_all=True), as_csv)
    raise UserError(f"The workspace “{workspace}” has no list named “{name}”.")


def _export_segment(workspace: Workspace, name: str, as_csv: bool) -> Iterator[str]:
    if found := segment_named(workspace, name):
        return export_recipients(workspace, people_in(found), as_csv)
    raise UserError(f"The workspace “{workspace}” has no segment named “{name}”.")


def _export_people(workspace: Workspace, as_csv: bool) -> Iterator[str]:
    return export_recipients(workspace, workspace.recipients.all(), as_csv)


def _export_table(workspace: Workspace, name: str, as_csv: bool) -> Iterator[str]:
    if found := table_named(workspace, name):
        return export_table(found, as_csv)
    raise UserError(f"The workspace “{workspace}” has no table named “{name}”.")


def _export_content(workspace: Workspace, name: str, as_csv: bool) -> Iterator[str]:
    if found := content_sources(workspace).filter(name_key=name_key(name)).first():
        return export_content(found, as_csv)
    raise UserError(f"The workspace “{workspace}” has no content source named “{name}”.")


_NAMED: dict[str, Callable[[Workspace, str, bool], Iterator[str]]] = {
    "list": _export_list,
    "segment": _export_segment,
    "table": _export_table,
    "content": _export_content,
}
_WHOLE: dict[str, Callable[[Workspace, bool], Iterator[str]]] = {
    "people": _export_people,
    "events": export_events,
    "unsubscribes": export_opt_outs,
}


def _with_progress(pieces: Iterator[str]) -> Iterator[str]:
    with terminal_bar(redirect_stdout=False) as bar:
        task, lines = bar.add_task("Starting", total=None), 0
        for text in pieces:
            lines += text.count("\n")
            bar.update(task, description=f"Exporting ({lines:,} lines)")
            yield text


class Command(WorkspaceCommand):
    help = "Print a list, a segment, a table, a content source, everyone, the events or the unsubscribes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("what", choices=[*_NAMED, *_WHOLE])
        parser.add_argument("name", metavar="NAME", nargs="?")
        parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl")

    def run(self, workspace: Workspace, options: dict[str, Any]) -> None:
        what, name, as_csv = options["what"], options["name"], options["format"] == "csv"
        if (what in _NAMED) != (name is not None):
            raise CommandError(f"Write: export {what}{' NAME' if what in _NAMED else ''}", returncode=2)
        if as_csv and self.as_json:
            raise CommandError("--json and --format csv contradict each other.", returncode=2)
        if what in ("list", "segment", "people", "unsubscribes"):
            # An export may be mailed from elsewhere, so it waits for a merge rather than miss an unsubscribe.
            fold_inbox(workspace)
        pieces = _NAMED[what](workspace, name, as_csv) if what in _NAMED else _WHOLE[what](workspace, as_csv)
        note_export(workspace, ACTOR, f"the {what} “{name}”" if name else f"the {what}")
        for text in _with_progress(pieces) if self.stderr.isatty() and not self.stdout.isatty() else pieces:
            self.stdout.write(text, ending="")
