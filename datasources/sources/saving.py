"""The one way in which a source's settings and mapping are checked and stored."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from core.errors import SettingsError, UserError
from core.jobs import runner
from core.secrets import SecretsLostError, seal, unseal
from core.setting import MASK, Config
from datasources.connections.lending import with_connection
from datasources.connectors import connector_of
from datasources.formats.settings import InputSettings
from datasources.inputs import delete_uploads
from datasources.mapping.options import SavedMapping, with_dates_spelled
from datasources.models import ACTIVE, JOB_MODELS, Change, Source, Status
from datasources.models.sources import reveal
from datasources.sources import secret_settings
from datasources.sources.declarations import connector_only, declared, with_changes, with_defaults
from datasources.sources.host_keys import pin_of
from datasources.targets import TARGETS
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace, name_key
from workspaces.references import Thing, follow_renaming, note_deletion, uses_of


@dataclass
class Draft:
    """Checked settings that have not been stored."""

    settings: dict[str, Any]
    secrets: dict[str, Any]
    # Whether they name another server than before.
    moved: bool
    cleared_secrets: bool

    @property
    def config_with_secrets(self) -> dict[str, Any]:
        return reveal(self.settings, self.secrets)


def draft(source: Source, changes: Config) -> Draft:
    """The source's settings with these changes. Secrets entered for one server are never sent to another."""
    settings = with_changes(source.settings, changes)
    moved = "url" in source.settings and not secret_settings.same_server(source.settings, settings)
    if "url" in settings:
        settings["url"] = secret_settings.with_saved_path(settings["url"], "" if moved else source.config["url"])
    # Saving over secrets that a wrong key cannot open would lose them for good, so that takes entering them again.
    saved = unseal(source.secrets) if not moved and MASK in str(settings) else {}
    public, secrets = secret_settings.conceal(settings, saved)
    known = declared(public)
    public = {name: value for name, value in public.items() if value != known[name].default}
    if public.get("dataset") == with_defaults(public | {"dataset": ""})["dataset"]:
        del public["dataset"]
    return Draft(public, secrets, moved, cleared_secrets=moved and bool(source.secrets) and not secrets)


def _check(source: Source, config: Config, with_secrets: Config, mapping: Any) -> None:
    others = Source.objects.filter(workspace=source.workspace).exclude(pk=source.pk)
    if not config["name"]:
        raise SettingsError({"name": "Give the source a name."})
    if others.filter(name_key=name_key(config["name"])).exists():
        raise SettingsError({"name": "Another source has this name."})
    if config["schedule"] and not config["url"]:
        raise SettingsError({"schedule": "Only a source with an address can run on a schedule."})
    target = TARGETS[config["target"]]
    connector = connector_of(config["url"])
    own = {*target.settings.declarations, *(connector.settings.declarations if connector else ())}
    for setting in (setting for other in TARGETS.values() for setting in other.settings if setting.name not in own):
        if config[setting.name] != with_defaults({"target": config["target"]})[setting.name]:
            raise SettingsError({setting.name: f"The target “{config['target']}” has no such setting."})
    if connector:
        own_settings = connector.settings_from(with_connection(source.workspace, with_secrets))
        connector.check(own_settings)
        always_replaces = "dataset" not in target.settings.declarations and target.turnover.usual_dataset == "full"
        if always_replaces and (name := connector.since_setting(own_settings)):
            raise SettingsError({name: "This target is replaced by each run, so it needs all records."})
    if mapping and not target.takes_mapping:
        raise SettingsError({"mapping": "This target keeps records as they are, and has no mapping."})
    if mapping not in (None, {}):
        try:
            target.planner.plan(mapping, target.planner.fields(source.workspace), target.settings_from(config))
        except UserError as error:
            raise SettingsError({"mapping": str(error)}) from error


def save_source(source: Source, changes: Config, actor: str) -> bool:
    """Change the settings that are named, and `mapping` if it is. Returns whether that cleared the saved secrets."""
    changes = dict(changes)
    with writing_to(source.workspace):
        if source.pk:
            # Locked, since runs and the scheduler write their own columns of the row.
            source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
        before, mapping_before, is_new = source.config | source.settings, source.mapping, source.pk is None
        secrets_before = _readable_secrets(source)
        keeps_mapping = "mapping" not in changes
        mapping = with_dates_spelled(changes.pop("mapping", mapping_before))
        checked = draft(source, changes)
        config = with_defaults(checked.settings)
        if not is_new and config["name"] != source.name and not config["into"]:
            _keep_destination(source, checked.settings)
        if keeps_mapping and mapping and config["target"] != before["target"]:
            raise SettingsError(
                {"target": "The saved mapping is for another target. Give a new `mapping` too, or null to delete it."}
            )
        _check(source, config, checked.config_with_secrets, None if keeps_mapping else mapping)
        if not is_new and config["name"] != source.name:
            _follow_name(source, config["name"])
        source.mapping = mapping
        if source.mapping != mapping_before:
            source.seen_paths = []
        pin = pin_of(config)
        if checked.moved or not pin:
            source.host_key = source.new_host_key = ""
        elif source.new_host_key == config[pin.setting]:
            source.new_host_key = ""
        if not is_new and (checked.moved or config["url"] != before["url"]):
            # They were listed somewhere else, or under another pattern.
            source.dropped_files.filter(is_waiting=True).delete()
        source.name, source.settings = config["name"], checked.settings
        # Sealed anew, the same secrets would look like a change to the next run.
        if not checked.secrets or checked.secrets != secrets_before:
            source.secrets = seal(checked.secrets)
        changed = [name for name, value in (source.config | source.settings).items() if value != before[name]]
        if {"schedule", "timezone", "paused"} & set(changed):
            vars(source).update(source.schedule_after(timezone.now()))
        source.save()
        changed += ["mapping"] * (source.mapping != mapping_before) + ["secrets"] * (checked.secrets != secrets_before)
        if not is_new and _affect_reading(changed, config):
            source.analysis_set.update(has_old_settings=True)
        if is_new or changed:
            text = (
                f"Added the source “{source}”." if is_new else f"Changed {', '.join(changed)} of the source “{source}”."
            )
            Activity.objects.create(workspace=source.workspace, actor=actor, text=text)
    return checked.cleared_secrets


def _affect_reading(names: list[str], config: Config) -> bool:
    """Say whether any of these settings decides which records and paths the input has."""
    connector = connector_of(config["url"])
    fetching = ("url", "secrets", *(connector.settings.declarations if connector else ()))
    return not {*fetching, "format", *InputSettings.declarations, "target", "feed"}.isdisjoint(names)


def _follow_name(source: Source, name: str) -> None:
    try:
        follow_renaming(Thing(source.workspace, "source", source.name), name)
    except UserError as error:
        raise SettingsError({"name": str(error)}) from None


def _readable_secrets(source: Source) -> dict[str, Any]:
    try:
        return unseal(source.secrets)
    except SecretsLostError:
        return {}


def _keep_destination(source: Source, settings: dict[str, Any]) -> None:
    """`into` defaults to the source's name, and renaming a source must not start a second list."""
    if source.config["into"] or not source.target.names_destination:
        return
    is_about_to_write = source.run_set.filter(status__in=(*ACTIVE, Status.HELD), is_preview=False).exists()
    users = uses_of(Thing(source.workspace, source.config["target"], source.name))
    if source.last_success_at or is_about_to_write or any(use.url != source.get_absolute_url() for use in users):
        settings["into"] = source.name


def accept_host_key(source: Source, fingerprint: str, actor: str) -> None:
    """`fingerprint` is the one that the person saw."""
    with writing_to(source.workspace):
        shown = Source.objects.filter(pk=source.pk, new_host_key=fingerprint).exclude(new_host_key="")
        pin = pin_of(source.config)
        if not pin or not shown.update(host_key=fingerprint, new_host_key=""):
            raise UserError("That is not the key that the server last showed. Look at it again.")
        if source.config[pin.setting]:
            save_source(source, {pin.setting: fingerprint}, actor)
        text = f"Accepted the {pin.noun} {fingerprint} for the source “{source}”."
        Activity.objects.create(workspace=source.workspace, actor=actor, text=text)


def whole_definition(entry: Config) -> dict[str, Any]:
    """Changes under which what the entry omits, except secrets, returns to its default."""
    omitted = {name: None for name, setting in declared(entry).items() if not setting.secret}
    return {**omitted, "mapping": None, **entry}


def definition_of(source: Source, shows_path: bool = True) -> dict[str, Any]:
    """The source as an entry of the configuration file, without secrets. A URL's path may hold one too."""
    entry = {
        name: source.settings[name]
        for name, setting in declared(source.settings).items()
        if name in source.settings and not setting.secret
    }
    if "url" in entry:
        entry["url"] = secret_settings.shown_url(source.settings, shows_path)
    return entry | ({"mapping": source.mapping} if source.mapping else {})


def save_mapping(source: Source, mapping: SavedMapping, settings: Config, seen_paths: list[str], actor: str) -> None:
    with writing_to(source.workspace):
        settings = {name: value for name, value in settings.items() if name not in connector_only(source.settings)}
        save_source(source, {**settings, "mapping": mapping}, actor)
        Source.objects.filter(pk=source.pk).update(seen_paths=seen_paths)


def adopt_suggestion(source: Source, mapping: SavedMapping, date_order: str) -> Config | None:
    """Save what a first run worked out, and return the settings saved with it.

    Does nothing if someone has saved a mapping or another target meanwhile.
    """
    current = Source.objects.select_for_update(no_key=True).get(pk=source.pk)
    if current.mapping is not None or current.config["target"] != source.config["target"]:
        return None
    found = {"date_order": date_order} if date_order and not current.config["date_order"] else {}
    current.mapping, current.settings = mapping, current.settings | found
    current.save()
    return found


def note_seen_paths(source: Source, paths: list[str]) -> None:
    """For a mapping that was saved without a look at the input."""
    current = Source.objects.get(pk=source.pk)
    if current.mapping and not current.seen_paths:
        Source.objects.filter(pk=source.pk).update(seen_paths=paths)


def source_named(workspace: Workspace, name: str) -> Source | None:
    return Source.objects.filter(workspace=workspace, name_key=name_key(name)).first()


def sources_writing(workspace: Workspace, target: str, name: str) -> list[Source]:
    return [
        source
        for source in workspace.sources.order_by("name_key")
        if source.settings.get("target", "list") == target
        and name_key(source.settings.get("into", source.name)) == name_key(name)
    ]


def delete_source(source: Source, actor: str) -> None:
    if any(runner.under_way(model._default_manager.filter(source=source)) for model in JOB_MODELS):
        raise UserError("This source is running. Cancel the run, or wait for it to end.")
    with writing_to(source.workspace):
        note_deletion(Thing(source.workspace, "source", source.name), actor)
        delete_uploads(source)
        # Its runs go, and their part of each row's history now goes by the source's name.
        Change.objects.filter(run__source=source).update(run=None, actor=f"the source “{source}”")
        for target in TARGETS.values():
            target.forget_source(source.pk)
        source.delete()
