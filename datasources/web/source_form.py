"""The source form, which builds itself from the settings that its connector, format and target declare."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.template.defaultfilters import pluralize

from core.conflicts import Conflict, Edit, EditingForm
from core.errors import SettingsError
from core.secrets import SecretsLostError
from core.setting import MASK, Setting
from core.timezones import zone_choices
from datasources.connectors import CONNECTORS, connector_name
from datasources.connectors.base import Finding
from datasources.connectors.http.settings import HttpSettings
from datasources.formats import FORMATS
from datasources.formats.settings import ArchiveSettings
from datasources.guard_settings import GuardSettings
from datasources.mapping.settings import ValueSettings
from datasources.models import Source
from datasources.sources.declarations import declared, usual_dataset
from datasources.sources.secret_settings import secret_names
from datasources.targets import TARGETS
from datasources.web import schedule_form
from datasources.web.controls import MaskArea, MaskInput, form_field, form_value, secret_inputs
from datasources.write_settings import dataset_of
from workspaces.models import name_key

UPLOAD = "upload"
# This is no input. It tells that a secret has changed, since every secret is shown as the same mask.
_SEALED = "sealed"


class SourceForm(EditingForm, forms.Form):
    def __init__(
        self, source: Source, posted: QueryDict | None, given: dict[str, str], redrawing: bool = False
    ) -> None:
        """`given` presets a new source. A form that is `redrawing` shows no errors but those in its schedule."""
        self.source, self.redrawing, self.declared = source, redrawing, declared(source.settings)
        stored = {name: one.default for name, one in self.declared.items()} | source.settings
        values = {name: form_value(self.declared[name], value) for name, value in stored.items()}
        values["dataset"] = source.settings.get("dataset", "")
        values["connector"] = connector_name(source.config["url"]) or (UPLOAD if source.pk else next(iter(CONNECTORS)))
        values |= schedule_form.preset_of(source.config["schedule"]) | given
        were_secret = [name for name in secret_names(source.settings) if name not in (posted or ())]
        if source.pk and not redrawing:
            self.edit = _edit_of(source, values, posted)
            posted = self.edit.data
        if posted is not None:
            # A box that is not ticked is not posted. Other inputs that are not posted have only now been drawn.
            values |= {name: False for name, one in self.declared.items() if one.kind == "boolean"} | posted.dict()
        super().__init__(values if posted is not None else None, initial=values)
        self.connector = CONNECTORS.get(values["connector"])
        self.target = TARGETS.get(values["target"]) or source.target
        self._usual_dataset = usual_dataset(self.target, values["url"] if self.connector else "")
        if values["dataset"] == self._usual_dataset:
            values["dataset"] = ""
        connecting = self.connector.settings.declarations.values() if self.connector else ()
        self.declared = declared({"target": values["target"]}) | {setting.name: setting for setting in connecting}
        # One connector's secret must not become a plain setting of the plug-in that has been chosen since.
        for name in {*were_secret, *secret_inputs(posted)} & set(self.declared):
            if not self.declared[name].secret:
                values[name] = ""
        self.reads_files = self.connector is None or self.connector.gives_files
        self.takes_mapping = self.target.takes_mapping
        self.connectors = [(name, one.label, one.help) for name, one in CONNECTORS.items()]
        self.connectors.append((UPLOAD, "File upload", "A file from your computer, whenever you have a new one."))
        self.targets = [(name, one.label, one.help) for name, one in TARGETS.items()]

        formats = [FORMATS[values["format"]]] if values["format"] in FORMATS else FORMATS.values()
        file_settings = (
            [*(setting for one in formats for setting in one.settings), *ArchiveSettings] if self.reads_files else []
        )
        repeat_inputs = schedule_form.INPUTS.get(values["repeat"], ())
        self._groups = self.connector.groups if self.connector else {}
        has_connections = source.workspace.connections.exists()
        apart = {name for names in self._groups.values() for name in names} | {"connection" * (not has_connections)}
        self.sections = {
            "about": ["name", "description"],
            "connector": ["url", *(name for name in _names(connecting) if name not in apart)] if self.connector else [],
            **{title: list(names) for title, names in self._groups.items()},
            "format": ["format"] if self.reads_files else [],
            "reading": _names([*file_settings, *ValueSettings]),
            "target": [
                name for name in _names(self.target.settings.declarations.values()) if name not in _names(connecting)
            ],
            "repeat": ["repeat"] if self.connector else [],
            "schedule": list(repeat_inputs) if self.connector else [],
            "switches": ["before_campaign", "paused"] if self.connector else [],
            "guards": ["max_age", *_names(GuardSettings)],
        }
        self._left_to_mapping = self._chosen_from_columns() - set(_names(connecting)) if self.takes_mapping else set()
        for part in ("reading", "target"):
            self.sections[part] = [name for name in self.sections[part] if name not in self._left_to_mapping]
        self._add_fields()

    def _chosen_from_columns(self) -> set[str]:
        """Return the settings that need the input's columns, which only the mapping screen knows."""
        return {name for name, one in self.declared.items() if one.names_columns or one.kind == "conditions"}

    def _add_fields(self) -> None:
        own = schedule_form.preset_fields() | {
            "connector": forms.ChoiceField(choices=[choice[:2] for choice in self.connectors]),
            "connection": self._choice_of_connection(),
            "timezone": forms.ChoiceField(
                label="Time zone",
                help_text=self.declared["timezone"].help,
                required=False,
                choices=[("", f"As the workspace ({self.source.workspace.timezone})"), *zone_choices()],
            ),
        }
        for name in ("connector", "target", *(name for names in self.sections.values() for name in names)):
            self.fields[name] = own.get(name) or form_field(self.declared[name])
        if "dataset" in self.fields:
            self.fields["dataset"] = form_field(dataset_of(self._usual_dataset))
        if self.source.mapping and self.target is not self.source.target:
            self.fields["deletes_mapping"] = self._consent_to_delete_mapping()
        self.fields["name"].required = not self.redrawing
        if self.connector:
            self.fields["url"].required = not self.redrawing
            self.fields["url"].help_text = self.connector.url_help
            self.fields["url"].widget.attrs |= {"placeholder": self.connector.example, "inputmode": "url"}

    def _choice_of_connection(self) -> forms.ChoiceField:
        declaration, saved = HttpSettings.declarations["connection"], self.source.settings.get("connection", "")
        names = self.source.workspace.connections.order_by("name_key").values_list("name", flat=True)
        choices = [(saved if name_key(name) == name_key(saved) else name, name) for name in names]
        return forms.ChoiceField(
            label=declaration.label, help_text=declaration.help, required=False, choices=[("", "None"), *choices]
        )

    def _consent_to_delete_mapping(self) -> forms.BooleanField:
        count = len(self.source.mapping)
        return forms.BooleanField(
            label=f"Delete the mapping of {count} field{pluralize(count)}",
            help_text=f"It was made for “{self.source.target.label}”. To keep it, add another source instead.",
            required=not self.redrawing,
            error_messages={"required": "Another target cannot use the mapping. Tick this, or change the target back."},
        )

    def section(self, name: str, advanced: bool) -> list[forms.BoundField]:
        names = self.sections[name]
        return [self[one] for one in names if (one in self.declared and self.declared[one].advanced) == advanced]

    @property
    def parts(self) -> dict[str, dict[str, Any]]:
        parts: dict[str, dict[str, Any]] = {}
        for name in self.sections:
            advanced = self.section(name, advanced=True)
            in_use = any(
                field.errors
                or (field.value() or "")
                != (form_value(self.declared[field.name], self.declared[field.name].default) or "")
                for field in advanced
            )
            parts[name] = {"basic": self.section(name, advanced=False), "advanced": advanced, "in_use": in_use}
        return parts

    @property
    def groups(self) -> list[tuple[str, dict[str, Any]]]:
        """The connector's rare settings, folded away under their titles."""
        parts = self.parts
        return [(title, parts[title]) for title in self._groups]

    def changes(self) -> dict[str, Any]:
        """Settings that the form does not show return to their defaults, unless an upload or the mapping has them."""
        shown = {name: value for name, value in self.cleaned_data.items() if name in self.declared}
        # The address decides the connector, and may name another than the one that the form was drawn for.
        meant = declared(shown)
        shown = {name: value for name, value in shown.items() if meant[name].secret or not self.declared[name].secret}
        hidden = {name: None for name in self.declared if name not in ("timezone", "paused", *self._left_to_mapping)}
        mapping = {"mapping": None} if self.cleaned_data.get("deletes_mapping") else {}
        return hidden | shown | mapping | {"schedule": schedule_form.cron_line(self.cleaned_data)}

    def offer(self, finding: Finding, test_url: str) -> list[forms.BoundField]:
        """The inputs that a test has something new for. Picking from a list tests again."""
        for name, choices in finding.choices.items():
            again = {"hx-post": test_url, "hx-target": "#test-result", "hx-swap": "innerHTML", "hx-select-oob": "unset"}
            self.fields[name].widget = forms.Select(again | {"hx-trigger": "change"}, list(choices.items()))
        filled = {
            name: form_value(self.declared[name], value)
            for name, value in finding.suggestions.items()
            if value and not self.data.get(name)
        }
        filled |= {name: form_value(self.declared[name], value) for name, value in finding.corrections.items()}
        self.data = {**self.data, **filled}
        for name in (*finding.choices, *filled):
            self.fields[name].widget.attrs["hx-swap-oob"] = "true"
        return [self[name] for name in (*finding.choices, *filled)]

    def describe(self, name: str, value: Any) -> Conflict | None:
        if name in schedule_form.PRESET_INPUTS:
            return Conflict("The schedule", self.source.schedule_in_words)
        return (
            Conflict("The secrets", MASK, "have been entered anew")
            if name == _SEALED
            else super().describe(name, value)
        )

    def show_errors(self, error: SettingsError) -> None:
        for name, message in error.messages.items():
            self.add_error(name if name in self.fields else None, message)

    def ask_for_secrets_again(self) -> None:
        """For a form that is shown again: a password that was typed is not sent back."""
        for name, field in self.fields.items():
            if isinstance(field.widget, MaskInput | MaskArea) and self.data.get(name) not in ("", None, MASK):
                self.add_error(name, "Enter it again.")

    def _current(self) -> dict[str, Any]:
        if not self.is_bound:
            return self.source.config
        self.is_valid()
        return self.source.config | self.cleaned_data | {"schedule": schedule_form.cron_line(self.cleaned_data)}

    @property
    def caution(self) -> str:
        current = self._current()
        if current["url"] == self.source.settings.get("url"):
            # The options in a saved address are masked, and may be what calls for caution.
            with suppress(SecretsLostError):
                current = current | {"url": self.source.config_with_secrets()["url"]}
        return self.connector.caution(self.connector.settings_from(current)) if self.connector else ""

    @property
    def schedule_summary(self) -> dict[str, Any]:
        current = self._current()
        zone = current["timezone"] or self.source.workspace.timezone
        return schedule_form.summary(current["schedule"], zone) if self.connector else {}


def _edit_of(source: Source, shown: dict[str, Any], posted: QueryDict | None) -> Edit:
    stored = shown | {_SEALED: source.secrets}
    if stored["dataset"] == usual_dataset(source.target, stored["url"]):
        stored["dataset"] = ""
    # A password that was typed for one server must not go with another's address.
    server = [
        "connector",
        "url",
        "connection",
        "token_url",
        "username",
        _SEALED,
        *secret_names(source.settings),
        *secret_inputs(posted),
    ]
    return Edit(stored, posted, together=[server, schedule_form.PRESET_INPUTS, ["target", "into"]])


def _names(settings: Iterable[Setting]) -> list[str]:
    return list(dict.fromkeys(setting.name for setting in settings))
