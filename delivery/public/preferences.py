"""The preference page: which fields it has, and what it shows one person."""

from dataclasses import dataclass, field
from typing import Any

from core.errors import SettingsError
from core.setting import Config
from core.typed_settings import Settings, setting
from datasources.mapping.fields import Fields
from datasources.values.text import as_written
from delivery.public.fields import asked_fields, spelled_as_stored
from delivery.public.subscriptions import Subscription, subscriptions_of
from delivery.public_models import PreferencePage
from delivery.unsubscribing import Subscriber
from recipients.models import Said
from recipients.own_choices import Answers, waiting_answers
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace


class PreferenceSettings(Settings):
    fields: list[str] = setting(
        "Recipients can correct", "Whoever has one of their messages can see these, so choose nothing confidential."
    )


def correctable_names(workspace: Workspace) -> list[str]:
    return PreferencePage.objects.filter(workspace=workspace).values_list("fields", flat=True).first() or []


def definition_of(workspace: Workspace) -> dict[str, Any]:
    return {"fields": names} if (names := correctable_names(workspace)) else {}


def save_preference_page(workspace: Workspace, definition: Config, actor: str) -> None:
    wanted = PreferenceSettings.of(PreferenceSettings.clean(definition, "The preference page"))
    with writing_to(workspace):
        try:
            names = spelled_as_stored(workspace, wanted.fields)
        except ValueError as error:
            raise SettingsError({"fields": str(error)}) from None
        if names != correctable_names(workspace):
            PreferencePage.objects.update_or_create(workspace=workspace, defaults={"fields": names})
            Activity.objects.create(workspace=workspace, actor=actor, text="Changed the fields of the preference page.")


@dataclass(frozen=True)
class Preferences:
    """What one person can change, with the answers that stand."""

    fields: Fields = field(default_factory=dict)
    subscriptions: list[Subscription] = field(default_factory=list)
    answers: Answers = field(default_factory=Answers)


def sample_preferences(workspace: Workspace) -> Preferences:
    """Return those of someone who gets every subscription."""
    subscriptions = subscriptions_of(workspace)
    answers = Answers(subscriptions={one.key: True for one in subscriptions})
    return Preferences(asked_fields(workspace, correctable_names(workspace)), subscriptions, answers)


def preferences_of(subscriber: Subscriber) -> Preferences:
    workspace = subscriber.workspace
    waiting = waiting_answers(workspace)
    if not (person := subscriber.person()):
        return Preferences()
    fields = asked_fields(workspace, correctable_names(workspace))
    once_had = set(workspace.consents.filter(email=person.email, said=Said.YES).values_list("topic", flat=True))
    shown = [one for one in subscriptions_of(workspace) if one.offered or one.field.name in once_had]
    texts = {key: as_written(person.fields.get(one.name, "")) for key, one in fields.items()}
    latest = waiting.get(person.pk, Answers())
    subscribed = {one.key: bool(person.fields.get(one.field.name)) for one in shown}
    subscribed |= latest.subscriptions
    if subscriber.has_moved:
        return Preferences({}, [one for one in shown if subscribed[one.key]], Answers(subscriptions=subscribed))
    return Preferences(fields, shown, Answers(texts | latest.texts, subscribed))
