"""Whom a campaign goes to."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from core.errors import UserError
from core.setting import Config
from delivery.campaigns.repeats import same_message_today
from delivery.campaigns.sources import feed_named
from delivery.declarations import audience_rule, subscription_field
from delivery.models import Campaign, FeedItem, Message, Outcome
from recipients.lists import is_listed_or_has_agreed, members_of
from recipients.mailable import may_be_mailed
from recipients.models import Alias
from recipients.rules.days import midnight
from recipients.rules.names import Missing, Names
from recipients.rules.selecting import Selection


@dataclass(frozen=True)
class Reach:
    mailed: int
    suppressed: int
    skipped: int
    # Those of its segment who are left out only for being on no list, such as someone known from an order alone.
    unlisted: int = 0


class Audience:
    """An audience has querysets of recipients or of feed items.

    Making one raises UserError if the campaign names what does not exist. `few` and `as_of` are a `Selection`'s.
    """

    def __init__(self, campaign: Campaign, config: Config, few: bool = False, as_of: datetime | None = None) -> None:
        self.campaign, self.config = campaign, config
        self._names, self._few, self._as_of = Names(campaign.workspace), few, as_of
        # The name of the field of the campaign's subscription, or "".
        self.subscription = self._subscription()
        self._zone = config["timezone"] or campaign.workspace.timezone
        self.feed_run = 0
        with timezone.override(self._zone):
            self._selected: QuerySet[Any] = self._items() if config["feed"] else self._members()
        self._needs_a_list = not (config["feed"] or config["list"] or config["transactional"])
        self._is_listed = is_listed_or_has_agreed(campaign.workspace, self.subscription)
        self.everyone: QuerySet[Any] = self._selected.filter(self._is_listed if self._needs_a_list else Q())

    @cached_property
    def due(self) -> QuerySet[Any]:
        """This is everyone but those whom the campaign passes over."""
        with timezone.override(self._zone):
            return self.everyone.filter(*(~reason for reason in self._reasons_to_skip()))

    def _items(self) -> QuerySet[FeedItem]:
        if feed := feed_named(self.campaign.workspace, self.config["feed"]):
            self.feed_run = feed.feed_items.aggregate(latest=Max("run_id"))["latest"] or 0
            first = min(self.feed_run, self.campaign.feed_run_sent + 1)
            return FeedItem.objects.filter(source=feed, run_id__gte=first).order_by("run_id", "position")
        raise UserError(f"There is no delivery feed “{self.config['feed']}”.")

    def _subscription(self) -> str:
        try:
            return (name := subscription_field(self.config)) and self._names.field(name).name
        except Missing:
            raise UserError(f"There is no subscription “{self.config['subscription']}”.") from None

    def _members(self) -> QuerySet[Any]:
        workspace, rule = self.campaign.workspace, audience_rule(self.config)
        if not self.config["list"] and not self.config["segment"]:
            raise UserError("Choose whom the campaign goes to.")
        if rule == [{"list": self.config["list"]}]:
            return members_of(self._names.list(self.config["list"])).order_by("pk")
        selection = Selection(workspace, rule, self._few, zone=self._zone, as_of=self._as_of, names=self._names)
        return selection.people.order_by("pk")

    def _to_the_same_person(self, messages: QuerySet[Message]) -> list[Exists]:
        by_address = Exists(messages.filter(email=OuterRef("email")))
        if self.config["feed"]:
            return [by_address]
        ways = [by_address, Exists(messages.filter(recipient_id=OuterRef("pk")))]
        if self.campaign.workspace.aliases.exists():
            # Someone who was deleted and added again has another id than their messages.
            ways.append(Exists(Alias.objects.filter(by_address, recipient=OuterRef("pk"))))
        return ways

    def _reasons_to_skip(self) -> list[Exists | Q]:
        config, reached = self.config, Message.objects.filter(campaign=self.campaign).reached()
        reasons: list[Exists | Q] = []
        if config["feed"] and not config["resend"]:
            reasons.append(Exists(reached.filter(email=OuterRef("email"), digest=OuterRef("digest"))))
            reasons.append(Exists(reached.filter(key=OuterRef("key"), key__isnull=False)))
            reasons.append(Q(is_repeat=True))
        if not config["feed"] and not config["schedule"]:
            reasons += self._to_the_same_person(reached)
        if config["schedule"] and not config["feed"]:
            reasons += self._to_the_same_person(reached.filter(same_message_today(self.campaign, config)))
        if config["schedule"] and config["resend"]:
            today = reached.filter(same_message_today(self.campaign, config))
            reasons.append(Exists(today.filter(email=OuterRef("email"), digest=OuterRef("digest"))))
        if days := config["min_days_between"]:
            # By the calendar, so that a weekly campaign is not seconds short of seven days.
            since = midnight(timezone.localdate() - timedelta(days=days - 1))
            reasons += self._to_the_same_person(reached.filter(time__gte=since).exclude(status=Outcome.MARKED))
        return reasons

    def reach(self) -> Reach:
        """Count the audience as things stand. The refresh may change it, and each message is checked again."""
        workspace = self.campaign.workspace
        is_mailed = Q() if self.config["transactional"] else may_be_mailed(workspace, self.subscription)
        counted = self.due.aggregate(due=Count("pk"), mailed=Count("pk", filter=is_mailed))
        unlisted = self._selected.filter(~self._is_listed, is_mailed).count() if self._needs_a_list else 0
        due, mailed = counted["due"], counted["mailed"]
        return Reach(mailed, due - mailed, self.everyone.count() - due, unlisted)
