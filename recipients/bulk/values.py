"""The bulk actions that set a field, and add or remove a tag."""

from abc import abstractmethod
from collections.abc import Callable, Container, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from core.errors import SettingsError, UserError
from core.text import clean
from datasources.mapping.fields import Fields, FieldSpec, shown_name
from datasources.mapping.members import steps_of
from datasources.mapping.options import option_tables
from datasources.models import Source
from datasources.staging import history
from datasources.staging.changes import change_row, create_changes
from datasources.staging.history import said
from datasources.staging.layout import decode_json
from datasources.staging.rules import WRITES, same
from datasources.values.base import Invalid
from datasources.values.birthdays import is_yearly, typed_yearless
from datasources.values.text import as_written
from datasources.values.typed import typed_value
from recipients.bulk.action import Action, Settings, entries_of
from recipients.claims import priority_of
from recipients.fields import custom_field, mapping_fields, stored_fields
from recipients.models import BulkAction, Field, Kind, OwnValue
from recipients.search import search_text
from recipients.standard_fields import is_topic
from recipients.store import people
from recipients.store.writing import Writing
from workspaces.models import Workspace, name_key
from workspaces.references import Thing, present_name

TAGS = "tags"
# It gives a person's new value from the one that they have. None is no value.
Change = Callable[[Any], Any]


def settable_fields(workspace: Workspace) -> Fields:
    """Consent is given by each person, and a client ID names only one."""
    return {name: one for name, one in stored_fields(workspace).items() if not is_topic(name) and name != "client_id"}


def field_called(workspace: Workspace, name: str) -> FieldSpec | None:
    """The field may have been renamed since the action was counted."""
    fields = {name_key(one): field for one, field in settable_fields(workspace).items()}
    return fields.get(name_key(name)) or fields.get(name_key(present_name(Thing(workspace, "field", name))))


def _overrules(source: Source, name: str, rules: Container[str]) -> bool:
    """Say whether the source writes its own value again although it has not changed."""
    saved = (source.mapping or {}).get(name, [])
    return priority_of(source, name) > 0 or any(table.get("write") in rules for table in option_tables(saved))


class _OnAField(Action):
    @abstractmethod
    def field_and_change(self, workspace: Workspace, settings: Mapping[str, str]) -> tuple[FieldSpec, Change]:
        """This raises SettingsError."""

    def overruled_by(self, settings: Settings) -> Container[str]:
        """Return the rules for writing under which a source that only repeats itself can take the change back."""
        return ()

    def settings_from(self, workspace: Workspace, given: Mapping[str, str]) -> Settings:
        settings = {name: clean(given[name]) for name in self.asks_for}
        return settings | {"field": self.field_and_change(workspace, settings)[0].name}

    def foresee(self, looking: Writing, settings: Settings) -> list[str]:
        name = settings["field"]
        return [
            f"The source “{source}” can take this back on its next run, by its priority or its rule for this field."
            for source in looking.workspace.sources.order_by("name_key")
            if any(steps_of(slot)[0] == name for slot in source.slots)
            and _overrules(source, name, self.overruled_by(settings))
        ]

    def perform(self, writing: Writing, job: BulkAction) -> list[str]:
        field, change = self.field_and_change(writing.workspace, job.settings)
        name, sql = field.name, writing.sql(field=field.name)
        changed = as_wanted = their_own = 0
        create_changes(sql, "changes")
        for page in sql.pages(
            """SELECT r.id, r.fields, o.name, o.value FROM chosen c CROSS JOIN recipients_recipient r
               LEFT JOIN recipients_ownvalue o ON o.recipient_id = r.id AND o.name = %(field)s
               WHERE r.id = c.recipient_id"""
        ):
            rows = []
            for pk, text, has_own, own in page:
                fields = decode_json(text)
                held = fields.get(name)
                if same(held, value := change(held)):
                    as_wanted += 1
                elif has_own and same(held, decode_json(own or "null")):
                    their_own += 1
                else:
                    fields[name] = value
                    if value is None:
                        del fields[name]
                    rows.append(change_row(pk, "", {name: held}, fields, search_text(fields)))
            sql.load("changes", rows)
            changed += len(rows)
        sql.analyze("changes")
        if changed and name not in stored_fields(writing.workspace):
            Field.objects.create(workspace=writing.workspace, name=name, type=field.type)
        people.change_fields(writing, people.changes_in(sql, "changes"), [name])
        report = said(changed, "Changed") + said(as_wanted, "Needed no change")
        return report + said(their_own, "Left alone, because they have set this field themselves")

    def undo(self, writing: Writing, done: BulkAction) -> list[str]:
        sql, known = writing.sql(), list(settable_fields(writing.workspace))
        steps = f"SELECT r.id, r.fields, h.was, h.now {entries_of(done, Kind.CHANGED)}"
        report = history.find_restorations(sql, "changes", steps, search_text, known, OwnValue.of_each)
        people.change_fields(writing, people.changes_in(sql, "changes"), known)
        return report


class SetField(_OnAField):
    label, symbol = "Set a field", "pencil"
    asks_for, personal = ("field", "value"), ("value",)

    def overruled_by(self, settings: Settings) -> Container[str]:
        return WRITES.keys() - {"overwrite", "fill" if settings["value"] else ""}

    def title(self, settings: Settings) -> str:
        name = shown_name(settings["field"])
        if "value" not in settings:
            return f"Set {name}"
        return f"Set {name} to “{settings['value']}”" if settings["value"] else f"Empty {name}"

    def field_and_change(self, workspace: Workspace, settings: Mapping[str, str]) -> tuple[FieldSpec, Change]:
        field, text = field_called(workspace, settings["field"]), settings["value"]
        if field is None:
            raise SettingsError({"field": "There is no such field, or it cannot be set for many people at once."})
        try:
            yearless = typed_yearless(text) if field.type == "date" and is_yearly(field.name) else None
            value = yearless or typed_value(text, field.type, ZoneInfo(workspace.timezone))
            value = None if value is None else field.check(value)
        except Invalid as fault:
            raise SettingsError({"value": f"“{text[:100]}” {fault}."}) from None
        if value is None and field.constraints.required:
            raise SettingsError({"value": "This field is required, so it cannot be emptied."})
        return field, lambda _: value


class _OnATag(_OnAField):
    asks_for, personal = ("tag",), ("tag",)

    def _field(self, workspace: Workspace, settings: Mapping[str, str]) -> FieldSpec:
        if not settings["tag"]:
            raise SettingsError({"tag": "Say which tag."})
        field = field_called(workspace, TAGS) or mapping_fields(workspace).get(TAGS) or custom_field(TAGS, "list")
        if field.type != "list":
            raise UserError(f"The field “{field.name}” is no list, so it cannot hold tags. Change its type first.")
        return field


def _without(tags: list[Any] | None, tag: str) -> list[Any]:
    return [one for one in tags or () if as_written(one).casefold() != tag.casefold()]


class AddTag(_OnATag):
    label, symbol = "Add a tag", "tag"

    def title(self, settings: Settings) -> str:
        return f"Add the tag “{settings['tag']}”" if "tag" in settings else self.label

    def field_and_change(self, workspace: Workspace, settings: Mapping[str, str]) -> tuple[FieldSpec, Change]:
        field = self._field(workspace, settings)
        try:
            tag = field.check(settings["tag"])
        except Invalid as fault:
            raise SettingsError({"tag": f"“{settings['tag'][:100]}” {fault}."}) from None
        return field, lambda held: held if held and _without(held, tag) != held else [*(held or ()), tag]


class RemoveTag(_OnATag):
    label, symbol = "Remove a tag", "eraser"

    def overruled_by(self, settings: Settings) -> Container[str]:
        return ("append", "fill")

    def title(self, settings: Settings) -> str:
        return f"Remove the tag “{settings['tag']}”" if "tag" in settings else self.label

    def field_and_change(self, workspace: Workspace, settings: Mapping[str, str]) -> tuple[FieldSpec, Change]:
        return self._field(workspace, settings), lambda held: _without(held, settings["tag"]) or None
