from typing import Any

from django import forms

from datasources.mapping.fields import LONGEST_NAME, Fields, FieldSpec
from datasources.values import FIELD_TYPES
from datasources.values.base import Invalid
from datasources.values.text import as_written, clean
from datasources.values.typed import typed_value
from recipients.models import Recipient

_CHOICES = {"boolean": [("true", "Yes"), ("false", "No")], "gender": [("f", "Female"), ("m", "Male")]}
_PREFIX = "field-"


class ValueField(forms.CharField):
    """Reads its value as an import would."""

    def __init__(self, value_type: str, **kwargs: Any) -> None:
        self.value_type = value_type
        super().__init__(**kwargs)

    def clean(self, value: Any) -> Any:
        text = super().clean(value).replace("\r\n", "\n")
        try:
            return typed_value(text, self.value_type)
        except Invalid as fault:
            raise forms.ValidationError(f"“{text[:100]}” {fault}.") from None


def _text_of(field: FieldSpec, value: Any) -> str:
    plain_items = field.type == "list" and value and all(type(item) is str and not {*"|["} & {*item} for item in value)
    return " | ".join(value) if plain_items else as_written(value)


def _widget(field: FieldSpec, text: str) -> forms.Widget:
    if field.type in _CHOICES:
        return forms.Select(choices=[("", "Not set"), *_CHOICES[field.type]])
    if field.type == "json" or "\n" in text:
        return forms.Textarea({"rows": 3})
    if field.type == "date":
        return forms.TextInput({"type": "date"})
    return forms.TextInput({"placeholder": "one | two"} if field.type == "list" else {})


class AddressForm(forms.Form):
    email = ValueField("email", label="Email address", widget=forms.TextInput({"inputmode": "email"}))


class RecipientForm(AddressForm):
    def __init__(self, data: Any, fields: Fields, recipient: Recipient | None = None) -> None:
        super().__init__(data, initial={"email": recipient.email if recipient else ""})
        for name, field in fields.items():
            text = _text_of(field, recipient.fields.get(name) if recipient else None)
            # With the value as it was shown, only what the person changed is written over a newer import.
            self.fields[_PREFIX + name] = ValueField(
                field.type,
                label=field.label,
                required=False,
                initial=text,
                show_hidden_initial=True,
                widget=_widget(field, text),
            )

    def changes(self) -> dict[str, Any]:
        return {name.removeprefix(_PREFIX): self.cleaned_data[name] for name in self.changed_data if name != "email"}


class NameForm(forms.Form):
    name = forms.CharField(max_length=200)

    def clean_name(self) -> str:
        return clean(self.cleaned_data["name"])


class FieldForm(NameForm):
    name = forms.CharField(max_length=LONGEST_NAME, widget=forms.TextInput({"placeholder": "loyalty_tier"}))
    type = forms.ChoiceField(choices=list(FIELD_TYPES.items()))
