"""The inputs of the sign-up form and the preference page. Make them while the visitor's language is active."""

from collections.abc import Collection, Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from datasources.mapping.fields import Fields, FieldSpec
from datasources.values.base import Invalid
from datasources.values.birthdays import NO_YEAR
from datasources.values.emails import to_email
from delivery.brand.languages import LANGUAGES
from delivery.public.fields import label_of
from delivery.public.preferences import Preferences
from delivery.public.subscriptions import Subscription
from recipients.own_choices import Answers, value_of

_LONGEST_VALUE = 200
# What a browser calls each standard field, so that it can fill it in.
_AUTOCOMPLETE = {
    "first_name": "given-name",
    "last_name": "family-name",
    "nick_name": "nickname",
    "birthdate": "bday",
    "company": "organization",
    "mobile": "tel",
    "phone": "tel",
    "street": "address-line1",
    "city": "address-level2",
    "zip": "postal-code",
    "state": "address-level1",
    "country": "country-name",
}
_INPUT_TYPES = {"date": "date", "email": "email", "phone": "tel", "integer": "number", "number": "number"}


def options_of(field: FieldSpec) -> dict[str, str]:
    """Return the values to pick from with their labels, or nothing for a field that is typed."""
    if field.constraints.choices:
        return {choice: choice for choice in field.constraints.choices}
    if "language" in (field.name, field.type):
        return LANGUAGES
    by_type = {"boolean": {"true": _("Yes"), "false": _("No")}, "gender": {"f": _("Female"), "m": _("Male")}}
    return by_type.get(field.type, {})


def _widget(field: FieldSpec, stored: str) -> forms.Widget:
    if options := options_of(field):
        return forms.Select(choices=list(({"": "", stored: stored} | options).items()))
    purpose = _AUTOCOMPLETE.get(field.name, "")
    attributes = {"type": "tel" if purpose == "tel" else _INPUT_TYPES.get(field.type, "text")}
    attributes |= {"autocomplete": purpose} if purpose else {}
    return forms.TextInput(attributes | ({"step": "any"} if field.type == "number" else {}))


class _ValueInput(forms.CharField):
    """It checks the text as an import would, and keeps it as text."""

    def __init__(self, field: FieldSpec, stored: str = "", **options: Any) -> None:
        self._field = field
        hint = _("With the country code, such as +44.") if field.type == "phone" else ""
        options |= {"label": label_of(field), "help_text": hint, "initial": stored, "widget": _widget(field, stored)}
        super().__init__(max_length=_LONGEST_VALUE, **options)

    def clean(self, value: Any) -> str:
        text = " ".join(super().clean(value).split())
        try:
            value_of(self._field, text)
        except Invalid:
            raise forms.ValidationError(_("This does not look right. Please check it.")) from None
        return text


class _AnswersForm(forms.Form):
    def _offer(self, subscriptions: Sequence[Subscription], chosen: dict[str, bool], **options: Any) -> None:
        self._subscription_keys = [one.key for one in subscriptions]
        for one in subscriptions:
            self.fields[one.key] = forms.BooleanField(
                label=one.title,
                help_text=one.description,
                required=False,
                initial=chosen.get(one.key, False),
                **options,
            )

    @property
    def value_inputs(self) -> list[forms.BoundField]:
        return [one for one in self if one.name not in self._subscription_keys]

    @property
    def subscription_inputs(self) -> list[forms.BoundField]:
        return [self[key] for key in self._subscription_keys]

    def _answers(self, keys: Collection[str]) -> Answers:
        given = {key: self.cleaned_data[key] for key in keys}
        ticks = {key: given.pop(key) for key in self._subscription_keys if key in given}
        return Answers(given, ticks)


class SignUpInputs(_AnswersForm):
    def __init__(
        self,
        posted: QueryDict | None,
        fields: Fields,
        required: Collection[str],
        subscriptions: Sequence[Subscription],
        id_prefix: str = "id",
    ) -> None:
        super().__init__(posted, auto_id=f"{id_prefix}_%s")
        widget = forms.EmailInput({"autocomplete": "email"})
        self.fields["email"] = forms.CharField(label=_("Email address"), max_length=254, widget=widget)
        self.fields |= {key: _ValueInput(field, required=field.name in required) for key, field in fields.items()}
        self._offer(subscriptions, {})

    def clean_email(self) -> str:
        try:
            return to_email(self.cleaned_data["email"])
        except Invalid:
            raise forms.ValidationError(_("Enter an email address, such as name@example.com.")) from None

    def answers(self) -> Answers:
        """What is left empty or unticked says nothing, so that signing up again takes nothing away."""
        return self._answers([key for key, value in self.cleaned_data.items() if value and key != "email"])


class PreferenceInputs(_AnswersForm):
    """Each input carries the value that it was drawn with, so that an old page changes only what was touched."""

    def __init__(self, posted: QueryDict | None, preferences: Preferences) -> None:
        super().__init__(posted)
        for key, field in preferences.fields.items():
            # A browser would drop a line break, or a date without a year, and so seem to change the value.
            text = " ".join(preferences.answers.texts.get(key, "").split())
            shown = "" if field.type == "date" and text.startswith(NO_YEAR) else text
            self.fields[key] = _ValueInput(field, shown, required=False, show_hidden_initial=True)
        self._offer(preferences.subscriptions, preferences.answers.subscriptions, show_hidden_initial=True)
        self._kept = {key for key, field in preferences.fields.items() if field.constraints.required}

    @property
    def has_no_subscription_ticked(self) -> bool:
        """Such a page looks as if nothing would come, but campaigns that name no subscription still do."""
        return bool(self.subscription_inputs) and not any(one.value() for one in self.subscription_inputs)

    def clean(self) -> None:
        """What was not touched is not judged, since a field's rules may be newer than its value."""
        for key in self.fields:
            if key not in self.changed_data:
                self.errors.pop(key, None)
            elif key in self._kept and self.cleaned_data.get(key) == "":
                self.add_error(key, self.fields[key].error_messages["required"])

    def answers(self) -> Answers:
        return self._answers(self.changed_data)
