from contextlib import nullcontext
from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import connection

from core.errors import UserError
from workspaces.commands import needs_migrating, while_stopped_for_upgrade


class Command(migrate.Command):
    """Django's command, which is refused where it would change the embedded database under a running `serve`."""

    def handle(self, *args: Any, **options: Any) -> None:
        only_looks = options["plan"] or options["check_unapplied"]
        is_upgrade = connection.vendor == "sqlite" and not only_looks and needs_migrating()
        try:
            with while_stopped_for_upgrade() if is_upgrade else nullcontext():
                super().handle(*args, **options)
        except UserError as error:
            raise CommandError(str(error)) from None
