from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.password_validation import validate_password

from workspaces.models import Workspace, name_key
from workspaces.timezones import zone_choices


class LoginForm(AuthenticationForm):
    username = forms.CharField(
        label="Email", max_length=254, widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"})
    )
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That email and password do not match."}


class FirstAdminForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"}))
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class WorkspaceForm(forms.ModelForm):
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=zone_choices,
        initial="UTC",
        help_text="Pages show times in this zone, and sources without a zone of their own keep their schedule in it.",
    )

    class Meta:
        model = Workspace
        fields = ["name", "timezone"]

    def clean_name(self) -> Any:
        name = self.cleaned_data["name"]
        if Workspace.objects.filter(name_key=name_key(name)).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another workspace has this name.")
        return name
