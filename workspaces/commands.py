"""What the product's management commands share."""

from argparse import ArgumentParser
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core.downloads import json_line
from core.errors import UserError
from core.serving import while_stopped
from workspaces.accounts import DEFAULT_WORKSPACE, default_workspace, workspace_named
from workspaces.models import Workspace

if TYPE_CHECKING:
    from rich.progress import Progress

ACTOR = "command line"


def needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def while_stopped_for_upgrade() -> AbstractContextManager[None]:
    return while_stopped("so that its database can be upgraded to this version")


def prepare_database() -> None:
    if connection.vendor != "sqlite":
        if needs_migrating():
            raise UserError("The database is not up to date. Run `headwater migrate` first.")
        return
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        if needs_migrating():
            with while_stopped_for_upgrade():
                call_command(migrate.Command(), verbosity=0, skip_checks=True)


class ProductCommand(BaseCommand):
    """Subclasses implement `perform`, and raise UserError for what the user can put right."""

    requires_system_checks = []
    suppressed_base_arguments = {"--force-color", "--no-color", "--pythonpath", "--settings", "--traceback"}

    def perform(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        try:
            prepare_database()
            self.perform(options)
        except UserError as error:
            if self.as_json:
                self.print_json({"status": "failed", "message": str(error)})
            raise CommandError(str(error)) from None

    def print_json(self, value: Any) -> None:
        self.stdout.write(json_line(value))


def terminal_bar(redirect_stdout: bool = True) -> "Progress":
    # Imported here to spare the start-up of commands that show none.
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=redirect_stdout)


class WorkspaceCommand(ProductCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--workspace", metavar="NAME", help=f"default: {DEFAULT_WORKSPACE}, even if renamed")
        parser.add_argument("--json", action="store_true", help="print one JSON object per line")

    def run(self, workspace: Workspace, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def perform(self, options: dict[str, Any]) -> None:
        self.run(self._default() if options["workspace"] is None else workspace_named(options["workspace"]), options)

    def _default(self) -> Workspace:
        if found := default_workspace():
            return found
        if other := Workspace.objects.first():
            self.stderr.write(f"Making the workspace “{DEFAULT_WORKSPACE}”. For “{other}” or another, use --workspace.")
        return workspace_named(DEFAULT_WORKSPACE)
