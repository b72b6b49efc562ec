"""The one way in which a campaign is checked and stored."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.utils import timezone

from core.errors import SettingsError, UserError
from core.setting import Config
from delivery.campaigns.names import names_in
from delivery.campaigns.sources import campaigns_on_feed, feed_named
from delivery.declarations import DEFAULTS, clean_settings
from delivery.models import Campaign, Message
from delivery.unused_pictures import keep_pictures, pictures_in
from recipients.segments.checking import keeping_rules_working
from recipients.segments.names import renamed_rule
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace, name_key
from workspaces.references import Thing, follow_renaming, note_deletion


def campaign_named(workspace: Workspace, name: str) -> Campaign | None:
    return workspace.campaigns.filter(name_key=name_key(name)).first()


def _mistakes(campaign: Campaign, config: Config) -> Iterator[tuple[str, str]]:
    workspace = campaign.workspace
    if not config["name"]:
        yield "name", "Give the campaign a name."
    elif (other := campaign_named(workspace, config["name"])) and other.pk != campaign.pk:
        yield "name", "Another campaign has this name."
    if not config["from"]:
        yield "from", "Say who sends it."
    if (config["list"] and config["feed"]) or not (config["list"] or config["segment"] or config["feed"]):
        yield "list", "A campaign goes either to a list or segment, or to a delivery feed."
    elif config["feed"]:
        if not feed_named(workspace, config["feed"]):
            yield "feed", f"There is no source “{config['feed']}” with the target delivery."
        for name in ("subscription", "segment", "where"):
            if config[name]:
                yield name, "A campaign goes to exactly the items of its feed, so they cannot be narrowed."
    else:
        if not config["subject"]:
            yield "subject", "Give the message a subject."
        if not (config["blocks"] or config["html"] or config["text"]):
            yield "html", "The message is empty."
        if config["resend"]:
            yield "resend", "Only a delivery feed has items to send again."
    if config["blocks"] and config["html"]:
        yield "blocks", "A message has either blocks or html. A block of the type html can hold your own."
    if config["preheader"] and not config["blocks"]:
        yield "preheader", "Only a message made of blocks takes it. Write it into the HTML."
    yield from names_in(workspace, config).mistakes.items()


def save_campaign(campaign: Campaign, definition: Config, actor: str) -> None:
    """Settings that the definition omits return to their defaults."""
    settings = clean_settings(definition)
    with keeping_rules_working(campaign.workspace, own=campaign):
        is_new = campaign.pk is None
        if not is_new:
            campaign.refresh_from_db(from_queryset=Campaign.objects.select_for_update(no_key=True))
        before, config = campaign.config, DEFAULTS | settings
        if mistakes := dict(_mistakes(campaign, config)):
            raise SettingsError(mistakes)
        if config["feed"] != before["feed"] and (feed := feed_named(campaign.workspace, config["feed"])):
            # It starts where the feed's other campaigns are, and not with a drop's old files.
            campaign.feed_run_sent = max((one.feed_run_sent for one in campaigns_on_feed(feed)), default=0)
        if not is_new and config["name"] != campaign.name:
            follow_renaming(renamed := Thing(campaign.workspace, "campaign", campaign.name), config["name"])
            if "where" in settings:
                settings["where"] = renamed_rule(settings["where"], renamed, config["name"])
        campaign.name, campaign.settings = config["name"], settings
        changed = [name for name, value in config.items() if value != before[name]]
        if {"schedule", "timezone", "paused"} & set(changed) and (config["schedule"] or before["schedule"]):
            vars(campaign).update(campaign.schedule_after(timezone.now()))
        campaign.save()
        keep_pictures(pictures_in(str(settings)))
        if changed:
            log(campaign, actor, "Added" if is_new else f"Changed {', '.join(changed)} of")


def log(campaign: Campaign, actor: str, did: str) -> None:
    Activity.objects.create(workspace=campaign.workspace, actor=actor, text=f"{did} the campaign “{campaign}”.")


def definition_of(campaign: Campaign) -> dict[str, Any]:
    return {name: campaign.settings[name] for name in DEFAULTS if name in campaign.settings}


def send_later(campaign: Campaign, moment: datetime | None, actor: str) -> None:
    """Set the time of a one-off campaign. None calls it off."""
    if campaign.config["schedule"]:
        raise UserError("This campaign follows its schedule. Change that instead.")
    if moment and moment <= timezone.now():
        raise UserError("That time has passed. Choose a later one, or send now.")
    with writing_to(campaign.workspace):
        Campaign.objects.filter(pk=campaign.pk).update(next_send_at=moment)
        log(campaign, actor, f"Set {moment:%Y-%m-%d %H:%M %Z} for" if moment else "Called off")


def delete_campaign(campaign: Campaign, actor: str) -> None:
    with writing_to(campaign.workspace):
        if campaign.sends.filter(finished_at=None).exists():
            raise UserError("This campaign is being sent. Cancel the send, or wait for it to end.")
        note_deletion(Thing(campaign.workspace, "campaign", campaign.name), actor)
        Message.objects.filter(campaign=campaign).delete()
        campaign.delete()
