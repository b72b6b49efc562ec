"""The targets `list` and `unsubscribes`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.urls import reverse

from datasources.mapping.entries import EMPTY_RULES, SavedMapping
from datasources.mapping.fields import Fields
from datasources.mapping.rows import Rows
from datasources.mapping.structure import Structure
from datasources.setting import Config, Setting
from datasources.staging.layout import Layout
from datasources.staging.staged import Staged
from datasources.targets import Diff, Import, Link, Target, Writer
from recipients.fields import stored_fields
from recipients.importing import suggestion
from recipients.importing.derived import OPT_OUT, derive
from recipients.importing.list_writer import ListWriter
from recipients.importing.opt_outs import StagedOptOuts
from recipients.lists import list_named
from recipients.standard_fields import DERIVED_TARGETS, EMAIL
from workspaces.models import Workspace


class AddressTarget(Target):
    key = EMAIL.name
    key_label = "email address"

    def is_key_name(self, path: str) -> bool:
        return suggestion.is_email_name(path)

    def can_suggest_from(self, sample: Structure) -> bool:
        return suggestion.email_column(sample) is not None

    def shown_columns(self, rows: Rows, fields: Fields) -> dict[str, list[Any]]:
        columns = super().shown_columns(rows, fields)
        if OPT_OUT in columns:
            columns["Opts out"] = [flag == 1 for flag in columns.pop(OPT_OUT)]
        return columns


class ListTarget(AddressTarget):
    label = "A recipient list"
    help = "Adds new people, and updates those whose address is known."
    takes_new_fields = True
    settings = (
        Setting(
            "into",
            "List",
            "Made on the first import, if it is new.",
            max_length=200,
            placeholder="Named like the source",
        ),
        Setting("empty", "An empty value", kind="choice", default="own", choices=EMPTY_RULES, advanced=True),
    )

    def fields(self, workspace: Workspace) -> Fields:
        return {EMAIL.name: EMAIL} | DERIVED_TARGETS | stored_fields(workspace)

    def suggest(self, structure: Structure, fields: Fields) -> SavedMapping:
        return suggestion.suggest_mapping(structure, fields)

    def can_suggest_from(self, sample: Structure) -> bool:
        return super().can_suggest_from(sample) and not any(map(suggestion.may_hold_consent, sample.paths))

    def refine(self, rows: Rows) -> None:
        derive(rows)

    def writer(self, run: Import) -> Writer:
        return ListWriter(run)

    def destination(self, workspace: Workspace, config: Config) -> Link:
        name = config["into"] or config["name"]
        found = list_named(workspace, name)
        return Link(found.name, found.get_absolute_url()) if found else Link(name, "")


class UnsubscribesTarget(AddressTarget):
    label = "Unsubscribes"
    help = "Opts every address out, for the whole workspace."

    def fields(self, workspace: Workspace) -> Fields:
        return {EMAIL.name: EMAIL}

    def suggest(self, structure: Structure, fields: Fields) -> SavedMapping:
        column = suggestion.email_column(structure)
        return {EMAIL.name: column.path} if column else {}

    def refine(self, rows: Rows) -> None:
        rows.columns[OPT_OUT] = [1] * len(rows)

    def writer(self, run: Import) -> Writer:
        return UnsubscribesWriter(run)

    def destination(self, workspace: Workspace, config: Config) -> Link:
        return Link("Unsubscribes", reverse("unsubscribes"))


class UnsubscribesWriter(Writer):
    def __init__(self, run: Import) -> None:
        self.scratch, self.opt_outs = run.scratch, StagedOptOuts(run)
        carried = {"email": "text", OPT_OUT: "integer"}
        self.staged = Staged(run.scratch, Layout([], []), [], carried, search=lambda rows: [""] * len(rows))

    def stage(self, batches: Iterable[Rows]) -> None:
        self.staged.load(batches)
        self.duplicates = self.staged.collapse("email")

    def diff(self) -> Diff:
        self.opt_outs.find_new()
        created = self.scratch.number(
            "SELECT count(*) FROM staged WHERE live = 1 AND email IN (SELECT email FROM newly_out)"
        )
        return Diff(Counter(created=created, unchanged=self.staged.live - created, duplicates=self.duplicates))

    def apply(self) -> None:
        self.scratch.stamp()
        self.opt_outs.record()
