"""Merges a posted mapping screen with what has been saved since it was opened, field by field."""

import tomli_w
from django.http import QueryDict

from core.conflicts import NOTHING_SAVED, OPENED_WITH, Conflict, Edit, digest
from core.errors import SettingsError
from datasources.mapping.entries import MappingError
from datasources.mapping.fields import FieldSpec, shown_name
from datasources.mapping.settings import ValueSettings
from datasources.values.constraints import Constraints, as_saved, clean_constraints
from datasources.web.controls import form_value, value_in_words
from datasources.web.mapping_form import MappingForm
from datasources.web.mapping_rows import MappingRow

# What is compared goes by these, followed by the name of a field or setting.
_FIELD, _RULES, _SETTING = "field:", "rules:", "setting:"


def _rules_text(constraints: Constraints) -> str:
    return tomli_w.dumps(as_saved(constraints))


def _state(form: MappingForm) -> dict[str, str]:
    """Return the rows and settings as text that is the same whenever they mean the same."""
    state = {_FIELD + name: tomli_w.dumps({name: table}) for name, table in form.mapping().items()}
    for row in form.rows:
        if row.choice and row.flags:
            state[_FIELD + row.field_name] += "".join(f"{flag} = true\n" for flag in sorted(row.flags))
    declared = {setting.name: setting for setting in form.shown_settings}
    for name, value in form.settings.items():
        if name not in form.screen.row_flags:
            state[_SETTING + name] = value if isinstance(value, str) else str(form_value(declared[name], value))
    return state


def _typed_rules(form: MappingForm) -> dict[str, str]:
    shown = (row for row in form.rows if row.choice and row.constraints is not None)
    return {_RULES + row.field_name: _rules_text(clean_constraints(row.constraints or {})) for row in shown}


class MappingMerge:
    """It changes a posted form's rows and settings. `components/conflicts.html` takes it as its `form`."""

    def __init__(self, form: MappingForm, posted: QueryDict | None) -> None:
        self._form = form
        self._saved = form if posted is None else MappingForm(form.source, form.structure)
        stored = self._stored_state()
        self.edit = Edit(stored, None)
        self.conflicts: list[Conflict] = []
        # Whether the form differs from what a fresh screen would show.
        self.has_changes = posted is not None
        if posted is None:
            return
        try:
            typed = {name: "" for name in stored if name.startswith(_FIELD)} | _state(form) | _typed_rules(form)
        except (MappingError, SettingsError):
            self.edit = Edit.postponed(posted)
            return
        stored, data = dict.fromkeys(typed, "") | stored, QueryDict(mutable=True)
        data.update(typed | {OPENED_WITH: posted.get(OPENED_WITH, "")})
        self.edit = Edit(stored, data)
        merged = self.edit.data or data
        for name, text in typed.items():
            if digest(merged[name]) != digest(text):
                self._take_saved(name)
        self.has_changes = any(digest(merged[name]) != digest(stored[name]) for name in typed)
        self.conflicts = [
            Conflict(self._label(name), self._in_words(name, stored[name])) for name in self.edit.disputed
        ]
        if self.conflicts:
            form.error = NOTHING_SAVED

    def _stored_state(self) -> dict[str, str]:
        fields: list[FieldSpec] = list(self._saved.fields.values())
        rules = {_RULES + one.name: text for one in fields if (text := _rules_text(one.constraints))}
        try:
            return _state(self._saved) | rules
        except MappingError:
            return rules

    def _label(self, name: str) -> str:
        subject = name.partition(":")[2]
        if name.startswith(_SETTING):
            return next((one.label for one in self._form.shown_settings if one.name == subject), "The order of dates")
        return f"The {'mapping' if name.startswith(_FIELD) else 'set of rules'} of {shown_name(subject)}"

    def _in_words(self, name: str, text: str) -> str:
        if name != f"{_SETTING}filter":
            return text
        return str(value_in_words(ValueSettings.declarations["filter"], self._saved.settings["filter"]))

    def _take_saved(self, name: str) -> None:
        subject = name.partition(":")[2]
        if name.startswith(_SETTING):
            self._form.settings[subject] = self._saved.settings[subject]
        elif name.startswith(_RULES):
            for row in _rows_for(self._form, subject):
                row.constraints = None
        else:
            self._take_saved_rows(subject)

    def _take_saved_rows(self, field: str) -> None:
        form, mine = self._form, _rows_for(self._form, field)
        rules = next((row.constraints for row in mine), None)
        for row in mine:
            row.choice = ""
        for row in _rows_for(self._saved, field):
            row.key, row.constraints = MappingRow().key, rules
            free = (at for at, one in enumerate(form.rows) if not one.choice and one.summary == row.summary)
            at = next(free, len(form.rows))
            form.rows[at : at + 1] = [row]
        form.read_flags()


def _rows_for(form: MappingForm, field: str) -> list[MappingRow]:
    return [row for row in form.rows if row.choice and row.field_name == field]
