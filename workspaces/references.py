"""Asks what uses a field, list, table or source, and makes all of that follow when it is renamed.

Settings and templates hold names, as people wrote them, and may name what does not exist yet. Each app that stores such
names adds a `Referrer` to `REFERRERS`. Whatever Headwater notes for itself goes by id, and needs none.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from core.errors import UserError
from core.text import clean
from workspaces.models import Activity, FormerName, Named, Workspace, name_key


@dataclass(frozen=True)
class Thing:
    """What a name stands for. The `kind` is a word for users: field, list, table, source, campaign or workspace."""

    workspace: Workspace
    kind: str
    name: str
    # What messages call it, where people do not know it by its stored name.
    label: str = ""

    def __str__(self) -> str:
        return f"the {self.kind} “{self.label or self.name}”"

    def is_called(self, name: str) -> bool:
        return name_key(name) == name_key(self.name)


@dataclass(frozen=True)
class Use:
    """A source, campaign or the like that relies on a thing."""

    kind: str
    name: str
    url: str
    # A sentence that says what deleting the thing would do to it.
    effect: str
    # It would stop working.
    breaks: bool = False
    # It could then go wrong with nobody watching.
    forbids_deletion: bool = False
    # This is false for a template that works out names as it runs, and so may or may not read the thing.
    is_certain: bool = True

    def __str__(self) -> str:
        return f"the {self.kind} “{self.name}”"


class Referrer(ABC):
    """One app's stored names."""

    @abstractmethod
    def uses(self, thing: Thing) -> Iterable[Use]:
        """Find what names the thing, which need not exist."""

    @abstractmethod
    def follow(self, thing: Thing, new_name: str) -> Iterable[str]:
        """Rewrite the name, which the thing still has. Yield a sentence for each place that cannot follow."""


REFERRERS: list[Referrer] = []


def uses_of(thing: Thing) -> list[Use]:
    return [use for referrer in REFERRERS for use in referrer.uses(thing)]


def in_words(uses: Iterable[Use]) -> str:
    return ", ".join(map(str, uses))


def check_deletable(thing: Thing, is_confirmed: bool = True) -> None:
    """Refuse what must not be deleted and, unless that is confirmed, what something needs in order to work."""
    uses = uses_of(thing)
    if forbidding := [use for use in uses if use.forbids_deletion]:
        raise UserError(f"Nothing was deleted: {thing} is used by {in_words(forbidding)}. Change that first.")
    if not is_confirmed and (breaking := [use for use in uses if use.breaks]):
        raise UserError(f"Nothing was deleted: {thing} is used by {in_words(breaking)}. Add ?confirm=true to go ahead.")


def note_deletion(thing: Thing, actor: str) -> None:
    """Check and log a deletion. Call this under the workspace's lock, before the thing goes."""
    check_deletable(thing)
    thing.workspace.former_names.filter(kind=thing.kind, present_name=thing.name).delete()
    Activity.objects.create(workspace=thing.workspace, actor=actor, text=f"Deleted {thing}.")


def follow_renaming(thing: Thing, new_name: str) -> None:
    """Call this under the workspace's lock, before the thing takes the name. A UserError takes everything back."""
    if obstacles := [text for referrer in REFERRERS for text in referrer.follow(thing, new_name)]:
        raise UserError(" ".join(["Nothing was renamed.", *dict.fromkeys(obstacles)]))
    former = thing.workspace.former_names.filter(kind=thing.kind)
    former.filter(present_name=thing.name).update(present_name=new_name)
    former.filter(name_key__in=[name_key(thing.name), name_key(new_name)]).delete()
    if not thing.is_called(new_name):
        FormerName.objects.create(workspace=thing.workspace, kind=thing.kind, name=thing.name, present_name=new_name)


def rename(one: Named, kind: str, siblings: QuerySet[Any], new_name: str, actor: str) -> str:
    """Give a field, list or table another name, under the workspace's lock, and return the one that it had."""
    new_name, current = " ".join(clean(new_name).split()), siblings.filter(pk=one.pk).first()
    if current is None:
        raise UserError(f"The {kind} has been deleted.")
    if not 0 < len(new_name) <= 200:
        raise UserError(f"A {kind}'s name has 1 to 200 characters.")
    if siblings.filter(name_key=name_key(new_name)).exclude(pk=one.pk).exists():
        raise UserError(f"Another {kind} has this name.")
    thing = Thing(current.workspace, kind, current.name, str(current))
    if new_name != thing.name:
        follow_renaming(thing, new_name)
        siblings.filter(pk=one.pk).update(name=new_name, name_key=name_key(new_name))
        current.refresh_from_db()
        Activity.objects.create(workspace=thing.workspace, actor=actor, text=f"Renamed {thing} to “{current}”.")
    one.refresh_from_db()
    return thing.name


def present_name(thing: Thing) -> str:
    """Return the name of what was once called so, or nothing."""
    former = thing.workspace.former_names.filter(kind=thing.kind, name_key=name_key(thing.name)).first()
    return former.present_name if former else ""


def refuse_former_name(thing: Thing) -> None:
    """Keep a script that has missed a renaming from making a second thing under the old name."""
    if present := present_name(thing):
        raise UserError(
            f"The {thing.kind} “{thing.name}” has been renamed to “{present}”. Use that name, "
            f"or first add a new “{thing.name}” on the pages."
        )
