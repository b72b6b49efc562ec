"""The target `unsubscribes`."""

from collections import Counter
from collections.abc import Iterable

from django.urls import reverse

from datasources.errors import RunError
from datasources.mapping.fields import Fields, FieldSpec
from datasources.mapping.options import SavedMapping
from datasources.mapping.rows import Rows
from datasources.mapping.structure import Structure
from datasources.runs.paths import quoted
from datasources.setting import Config
from datasources.staging.layout import Layout
from datasources.staging.staged import Staged
from datasources.targets import Diff, Import, Link, Writer
from datasources.values.base import MISSING
from recipients.importing import suggestion
from recipients.importing.address_target import AddressTarget
from recipients.importing.derived import OPT_OUT
from recipients.importing.opt_outs import StagedOptOuts
from recipients.standard_fields import EMAIL
from workspaces.models import Workspace


class UnsubscribesTarget(AddressTarget):
    label = "Unsubscribes"
    help = "Opts every address out, for the whole workspace."

    def fields(self, workspace: Workspace) -> Fields:
        return {EMAIL.name: EMAIL}

    def new_field(self, name: str, asked_type: str, own_type: str) -> FieldSpec:
        raise ValueError("this target takes only email.")

    def suggest(self, structure: Structure, fields: Fields, config: Config) -> SavedMapping:
        column = suggestion.email_column(structure)
        return {EMAIL.name: column.path} if column else {}

    def doubts(self, structure: Structure, mapping: SavedMapping) -> list[str]:
        chosen, *others = suggestion.address_columns(structure)
        paths = [other.path for other in others if other.address_share]
        if paths and chosen.path.startswith("column_"):
            raise RunError("Lines hold several addresses, and only one would be opted out. Put each on its own line.")
        return (
            [f"The addresses in “{chosen.path}” were opted out, and those in {quoted(paths)} were not."]
            if paths
            else []
        )

    def refine(self, rows: Rows) -> None:
        # With a filter, the input lists others too, and only the filter says who has opted out.
        rows.columns[OPT_OUT] = [MISSING if index in rows.undecided else 1 for index in range(len(rows))]

    def writer(self, run: Import) -> Writer:
        return UnsubscribesWriter(run)

    def destination(self, workspace: Workspace, config: Config) -> Link:
        return Link("Unsubscribes", reverse("unsubscribes"))


class UnsubscribesWriter(Writer):
    def __init__(self, run: Import) -> None:
        self.scratch, self.opt_outs = run.scratch, StagedOptOuts(run)
        self.staged = Staged(run.scratch, Layout([], []), [], {"email": "text", OPT_OUT: "integer"})

    def stage(self, batches: Iterable[Rows]) -> None:
        self.staged.load(batches)
        self.staged.analyze()
        self.duplicates = self.staged.collapse("email", "first")

    def diff(self) -> Diff:
        self.opt_outs.find_new()
        created = self.scratch.number(
            "SELECT count(*) FROM staged WHERE live = 1 AND email IN (SELECT email FROM newly_out)"
        )
        return Diff(Counter(created=created, unchanged=self.staged.live - created, duplicates=self.duplicates))

    def apply(self) -> None:
        self.scratch.stamp()
        self.opt_outs.record()
