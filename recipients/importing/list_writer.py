"""Merges staged rows into recipients and one list."""

from collections import Counter
from collections.abc import Iterable

from datasources.errors import RunError
from datasources.mapping.rows import Rows
from datasources.models import Source
from datasources.staging.changes import find_changes, may_differ
from datasources.staging.layout import Layout
from datasources.staging.rules import Rule
from datasources.staging.staged import Staged
from datasources.targets import Diff, Import, Writer
from datasources.values import TYPES
from recipients.fields import stored_fields
from recipients.importing.derived import OPT_OUT, stored_entries
from recipients.importing.opt_outs import StagedOptOuts
from recipients.importing.ownership import disown_changes
from recipients.lists import list_named
from recipients.models import Field, RecipientList
from recipients.search import search_text, search_texts


class ListWriter(Writer):
    def __init__(self, run: Import) -> None:
        self.run, self.scratch = run, run.scratch
        self.list_name = run.config["into"] or run.config["name"]
        self.entries = stored_entries(run.entries)
        self.source = Source.objects.filter(pk=run.source_id)
        self.layout = Layout(self.source.get().slots, [entry.field.name for entry in self.entries])
        rules = [
            Rule(
                entry.field.name,
                slot=self.layout.slots.index(entry.field.name),
                empty=(entry.empty or run.config["empty"]) if TYPES[entry.field.type].clearable else "keep",
                holds_objects=entry.field.type == "json",
            )
            for entry in self.entries
        ]
        self.staged = Staged(self.scratch, self.layout, rules, {"email": "text", OPT_OUT: "integer"}, search_texts)
        self.opt_outs = StagedOptOuts(run)
        self.result = Diff()

    def stage(self, batches: Iterable[Rows]) -> None:
        self.staged.load(batches)
        self.result.counts["duplicates"] = self.staged.collapse("email")

    def diff(self) -> Diff:
        self._check_fields()
        scratch, staged = self.scratch, self.staged
        existing = list_named(self.run.workspace, self.list_name)
        scratch.values["list"] = existing.pk if existing else 0
        scratch.fill(
            "known",
            f"""SELECT s.seq, r.id, CASE WHEN m.list_id IS NULL THEN 0 ELSE 1 END, p.marks,
                       {may_differ(staged, "r.fields", "p.marks")}
                FROM staged s CROSS JOIN recipients_recipient r
                LEFT JOIN recipients_membership m ON m.list_id = %(list)s AND m.recipient_id = r.id
                LEFT JOIN recipients_supply p ON p.source_id = %(source)s AND p.recipient_id = r.id
                WHERE s.live = 1 AND r.workspace_id = %(workspace)s AND r.email = s.email""",
            seq="id",
            recipient_id="integer",
            is_member="integer",
            owned="text",
            may_differ="integer",
        )
        self.result.changed_fields = find_changes(
            staged,
            """SELECT r.id, r.fields, k.owned, s.data, s.marks
               FROM known k CROSS JOIN staged s CROSS JOIN recipients_recipient r
               WHERE k.may_differ = 1 AND s.seq = k.seq AND r.id = k.recipient_id""",
            search_text,
        )
        self._count(has_opt_outs=self.opt_outs.find_new() > 0)
        return self.result

    def _check_fields(self) -> None:
        """Someone may have made, changed or deleted a field while the input was being read."""
        now = {name.casefold(): (name, field.type) for name, field in stored_fields(self.run.workspace).items()}
        for field in (entry.field for entry in self.entries):
            expected = (field.name, field.type)
            if now.get(field.name.casefold(), expected if field.is_new else None) != expected:
                raise RunError(f"The field “{field.name}” was changed during this run. Run the source again.")

    def _count(self, has_opt_outs: bool) -> None:
        members = self.scratch.number("SELECT count(*) FROM known WHERE is_member = 1")
        changed = "k.recipient_id IN (SELECT row_id FROM changes WHERE was IS NOT NULL)"
        updated = self.scratch.number(f"SELECT count(*) FROM known k WHERE k.is_member = 1 AND {changed}")
        if has_opt_outs:
            updated += self.scratch.number(
                """SELECT count(*) FROM known k CROSS JOIN staged s LEFT JOIN changes c ON c.row_id = k.recipient_id
                   WHERE k.is_member = 1 AND s.seq = k.seq AND c.was IS NULL
                     AND s.email IN (SELECT email FROM newly_out)"""
            )
        self.result.counts += Counter(
            created=self.staged.live - members,
            updated=updated,
            unchanged=members - updated,
            invalid_values=self.staged.invalid_values,
        )

    def apply(self) -> None:
        workspace = self.run.workspace
        if not self.scratch.values["list"]:
            self.scratch.values["list"] = RecipientList.objects.create(workspace=workspace, name=self.list_name).pk
        existing = stored_fields(workspace)
        for field in (entry.field for entry in self.entries if entry.field.name not in existing and self.staged.live):
            Field.objects.create(workspace=workspace, name=field.name, type=field.type)
        self.source.update(slots=self.layout.slots)
        self.scratch.stamp()
        self._update_known()
        self._insert_new()
        self.opt_outs.record()

    def _update_known(self) -> None:
        execute = self.scratch.execute
        execute(
            """UPDATE recipients_recipient AS r SET fields = c.fields, search = c.search, updated_at = %(now)s
               FROM changes c WHERE r.id = c.row_id AND c.was IS NOT NULL"""
        )
        execute(
            """INSERT INTO recipients_membership (list_id, recipient_id, added_by_run)
               SELECT %(list)s, recipient_id, %(run)s FROM known WHERE is_member = 0"""
        )
        execute(
            """UPDATE recipients_supply AS p SET marks = c.marks FROM changes c
               WHERE p.source_id = %(source)s AND p.recipient_id = c.row_id AND p.marks <> c.marks"""
        )
        execute(
            """INSERT INTO recipients_supply (source_id, recipient_id, marks)
               SELECT %(source)s, k.recipient_id, s.marks FROM known k CROSS JOIN staged s
               WHERE k.owned IS NULL AND s.seq = k.seq"""
        )
        disown_changes(self.run, self.result.changed_fields)

    def _insert_new(self) -> None:
        scratch = self.scratch
        scratch.values["newest_before"] = scratch.number("SELECT max(id) FROM recipients_recipient")
        if not scratch.execute(
            """INSERT INTO recipients_recipient
                   (workspace_id, email, fields, search, created_at, updated_at, created_by_run)
               SELECT %(workspace)s, s.email, s.data, s.search, %(now)s, %(now)s, %(run)s FROM staged s
               WHERE s.live = 1 AND NOT EXISTS (SELECT 1 FROM known k WHERE k.seq = s.seq)"""
        ):
            return
        scratch.execute(
            """INSERT INTO recipients_membership (list_id, recipient_id, added_by_run)
               SELECT %(list)s, id, %(run)s FROM recipients_recipient
               WHERE id > %(newest_before)s AND created_by_run = %(run)s"""
        )
        scratch.execute(
            """INSERT INTO recipients_supply (source_id, recipient_id, marks)
               SELECT %(source)s, r.id, s.marks FROM staged s CROSS JOIN recipients_recipient r
               WHERE s.live = 1 AND r.workspace_id = %(workspace)s AND r.email = s.email AND r.id > %(newest_before)s"""
        )
