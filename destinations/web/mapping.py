"""The page on which a platform's fields are given their values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from core.conflicts import Edit, EditingForm
from core.errors import SettingsError, UserError
from datasources.mapping.fields import shown_name
from datasources.values.text import for_display
from destinations.audience import Audience, Person, mappable_fields
from destinations.models import Destination
from destinations.platforms.fields import Misfit, RemoteField, fit
from destinations.pushes.controls import start_push
from destinations.saving import MAPPING, checked_mapping, save_destination
from destinations.suggesting import filled_fields, outside_name, suggest_mapping
from destinations.web.asking import asking
from destinations.web.destinations import destination_of
from workspaces.models import Role
from workspaces.scoping import Request, lock_for_saving, workspace_view

_SAMPLE = 200
_ROW = "map-"


class MappingForm(EditingForm, forms.Form):
    """It has a row for each of the platform's fields, and a box for each of Headwater's that could be added there."""

    def __init__(
        self,
        destination: Destination,
        remote: Sequence[RemoteField],
        sample: Sequence[Person],
        posted: QueryDict | None,
    ) -> None:
        self.platform, self._sample, saved = destination.platform, sample, destination.mapping
        self.ours, self.existing = mappable_fields(destination.workspace), {one.name: one for one in remote}
        self.remote = self.existing | {name: RemoteField(name) for name in saved if name not in self.existing}
        self.edit = Edit({_ROW + name: saved.get(name, "") for name in self.remote}, posted)
        self.is_suggested = not saved and not destination.last_success_at and posted is None
        shown = suggest_mapping(self.platform, remote, self.ours, sample) if self.is_suggested else saved
        filled = filled_fields(self.ours, sample)
        initial: dict[str, Any] = {_ROW + theirs: ours for theirs, ours in shown.items()}
        initial["add"] = filled if self.is_suggested and not destination.keeps_opt_outs else []
        super().__init__(self.edit.data, initial=initial)
        labels = {name: spec.label for name, spec in self.ours.items()}
        unknown = [(name, shown_name(name)) for name in saved.values() if name not in labels]
        choices = [("", "Not sent"), *labels.items(), *unknown]
        for name, field in self.remote.items():
            self.fields[_ROW + name] = forms.ChoiceField(label=field.label or name, choices=choices, required=False)
        addable = [(name, labels[name]) for name in filled if name not in shown.values()]
        self.fields["add"] = forms.MultipleChoiceField(choices=list(labels.items()), required=False)
        self.addable = [(name, label, name in (self["add"].value() or ())) for name, label in addable]
        self.fields["new_name"] = forms.CharField(
            label=f"Name in {self.platform.label}", required=False, max_length=200
        )
        self.fields["new_field"] = forms.ChoiceField(label="Filled with", choices=choices, required=False)

    def label_of_lost(self, name: str) -> str:
        return name.removeprefix(_ROW)

    @property
    def check_ids(self) -> str:
        """Return the selector of what is said under the rows, which is redrawn when one changes."""
        return ",".join(f"#check-{number}" for number in range(1, len(self.remote) + 1))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Give each row an example, and say how many of the sample's values would not fit."""
        rows = []
        sendable = self.platform.sendable({name: True for name in self.remote if self[_ROW + name].value()})
        for name, field in self.remote.items():
            control = self[_ROW + name]
            values = [value for person in self._sample if (value := person.value(control.value() or "")) is not None]
            fitted, faults = [], []
            for value in values:
                try:
                    fitted.append(fit(value, field))
                except Misfit as misfit:
                    faults.append(str(misfit))
            is_missing = name not in self.existing and not self.platform.takes_any_field
            example = for_display(fitted[0]) if fitted else ""
            is_incomplete = bool(control.value()) and name not in sendable
            rows.append(
                {"control": control, "field": field, "example": example, "faults": faults, "is_missing": is_missing}
                | {"is_incomplete": is_incomplete}
            )
        return rows

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        mapping = {name: typed[_ROW + name] for name in self.remote if typed.get(_ROW + name)}
        if bool(typed.get("new_name")) != bool(typed.get("new_field")):
            self.add_error("new_field", "Give both a name and a field, or neither.")
        added = [(self.platform.name_for(outside_name(ours)), ours) for ours in typed.get("add", ())]
        if typed.get("new_name") and typed.get("new_field"):
            name = typed["new_name"]
            added.append((name if self.platform.takes_any_field else self.platform.name_for(name), typed["new_field"]))
        for theirs, ours in added:
            if mapping.setdefault(theirs, ours) != ours:
                text = f"Two fields would be called {theirs} there. Add {shown_name(ours)} under a name of your own."
                self.add_error(None, text)
        try:
            return typed | {MAPPING: checked_mapping(mapping)}
        except SettingsError as error:
            raise forms.ValidationError(error.messages[MAPPING]) from None


def _create_missing_fields(destination: Destination, form: MappingForm) -> None:
    missing = {theirs: ours for theirs, ours in form.cleaned_data[MAPPING].items() if theirs not in form.existing}
    if missing and not destination.platform.takes_any_field:
        with asking(destination) as platform:
            for theirs, ours in missing.items():
                platform.create_field(theirs, form.ours[ours].type if ours in form.ours else "text")


@workspace_view(get=Role.EDITOR)
def destination_mapping(request: Request, pk: int) -> HttpResponse:
    destination, sample = destination_of(request, pk), []
    context: dict[str, Any] = {"destination": destination}
    try:
        with asking(destination) as platform:
            remote = platform.fields()
    except UserError as error:
        return render(request, "destinations/mapping.html", context | {"trouble": str(error)})
    # Its list may be yet to come from a source's first run.
    with suppress(UserError):
        sample = Audience(destination, with_every_field=True).between("", None, _SAMPLE)
    posted = request.POST if request.method == "POST" else None
    form = MappingForm(destination, remote, sample, posted)
    if not request.htmx and form.is_valid():
        try:
            _create_missing_fields(destination, form)
        except UserError as error:
            form.add_error(None, f"A field could not be created, so nothing was saved. {error}")
        else:
            # The platform was asked without the lock, so the form is held against the stored mapping once more.
            with lock_for_saving(request):
                form = MappingForm(destination := destination_of(request, pk), remote, sample, posted)
                if form.is_valid():
                    save_destination(destination, {MAPPING: form.cleaned_data[MAPPING]}, request.user.email)
                    messages.success(request, "The mapping is saved.")
                    is_first = destination.last_success_at is None
                    return redirect(
                        start_push(destination, request.user.email, is_preview=True) if is_first else destination
                    )
    return render(request, "destinations/mapping.html", context | {"form": form, "sample_size": len(sample)})
