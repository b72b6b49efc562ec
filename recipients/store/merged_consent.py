"""Consent, opt-outs and holds when two people are merged, and when they are parted again.

The other person's address keeps all that is on record for it. The kept address gets copies, which the undo deletes.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.forms.models import model_to_dict

from datasources.staging.scratch import Query
from recipients.models import ConsentEntry, Hold, Kind, OptOut, OptOutKind, Recipient, Said, Standing, Voice
from recipients.standing import verdict_on
from recipients.store import consent, holds
from recipients.store.merge_notes import MergeNotes, Row
from recipients.store.writing import Writing
from workspaces.actors import ActorKind

# It starts the origin of an opt-out's copy, so that the same origin can still opt the kept address out for good.
_COPIED = "merged:"
_NOES = (Said.NO, Said.WITHDREW)
_CAUTION = {Standing.NO: 1, Standing.WITHDRAWN: 2}


def join(writing: Writing, kept: Recipient, other_email: str, notes: MergeNotes) -> None:
    """Give the kept address the more cautious of the two's standings. A bounce belongs to its address alone."""
    workspace = writing.workspace
    objections = workspace.opt_outs.filter(email=other_email).exclude(kind=OptOutKind.BOUNCED)
    notes.kept_opt_outs = list(workspace.opt_outs.filter(email=kept.email).values_list("pk", flat=True))
    notes.added_opt_outs = _copy_opt_outs(writing, objections, kept, _COPIED)
    _join_holds(writing, kept, other_email, notes)
    apart = consent.records_of(workspace.pk, [kept.email, other_email])
    move = Query.of_row(recipient_id=kept.pk, earlier=other_email, email=kept.email)
    consent.carry_over(writing, move)
    for (_, topic), joined in consent.records_of(workspace.pk, [kept.email]).items():
        most_cautious = max(apart[kept.email, topic], apart[other_email, topic], key=_caution)
        _repeat_noes(writing, most_cautious, joined)
    consent.rework(writing, Query.of_row(email=kept.email))
    own = {entry.pk for record in apart.values() for entry in record}
    notes.added_consents = sorted(set(workspace.consents.filter(email=kept.email).values_list("pk", flat=True)) - own)


def _caution(record: consent.Record) -> int:
    """“Never subscribed” counts for nothing here, since it withdraws nothing from someone who agreed."""
    verdict = verdict_on(record)
    return _CAUTION.get(verdict.standing, 0) if any(one.said in _NOES for one in verdict.latest.values()) else 0


def _repeat_noes(writing: Writing, cautious: consent.Record, joined: consent.Record) -> None:
    """In the joined record, a yes under one address may follow a no under the other, and must not end it."""
    wanted, verdict = _caution(cautious), verdict_on(cautious)
    if not wanted:
        return
    latest = [entry for entry in cautious if entry.said in _NOES and verdict.latest[entry.origin] is entry]
    repeats = []
    for entry in latest:
        # Else that origin's next no would be a withdrawal, and its next yes a repeat.
        if verdict_on(joined).latest[entry.origin].said not in _NOES:
            repeats.append(_copy(entry, joined[0].email, writing.time))
    if _caution(joined + repeats) < wanted:
        actor, by_hand = writing.actor, _copy(latest[-1], joined[0].email, writing.time)
        by_hand.origin, by_hand.origin_name = f"{_COPIED}{writing.write.number}", actor.name
        by_hand.actor_kind, by_hand.voice, by_hand.stated_at = actor.kind, Voice.UPLOAD, None
        by_hand.said = Said.WITHDREW if verdict.standing == Standing.WITHDRAWN else Said.NO
        by_hand.proof = "The more cautious answer of two people who were merged"
        repeats.append(by_hand)
    ConsentEntry.objects.bulk_create(repeats)


def _copy(entry: ConsentEntry, email: str, time: datetime) -> ConsentEntry:
    values = model_to_dict(entry, exclude=["id", "workspace"])
    return ConsentEntry(workspace_id=entry.workspace_id, **values | {"email": email, "time": time})


def _copy_opt_outs(writing: Writing, opt_outs: Iterable[OptOut], to: Recipient, prefix: str = "") -> list[int]:
    added = []
    for one in list(opt_outs):
        copy, is_new = writing.workspace.opt_outs.get_or_create(
            email=to.email,
            origin=prefix + one.origin,
            kind=one.kind,
            defaults={"origin_name": one.origin_name, "run_id": one.run_id, "time": one.time},
        )
        if is_new:
            added.append(copy.pk)
            writing.log(Kind.OPTED_OUT, recipient_id=to.pk, email=to.email, now={"kind": one.kind})
    return added


def _row_of(hold: Hold) -> Row:
    return model_to_dict(hold, exclude=["id", "workspace", "email"]) | {"time": hold.time.isoformat()}


def _join_holds(writing: Writing, kept: Recipient, other_email: str, notes: MergeNotes) -> None:
    stored = writing.workspace.holds
    notes.holds = list(map(_row_of, stored.filter(email=other_email)))
    still_open = {(row["topic"], row["source_id"]) for row in notes.holds if not row["is_decided"]}
    own = {(hold.topic, hold.source_id): hold for hold in stored.filter(email=kept.email)}
    notes.kept_holds = list(own)
    notes.reopened_holds = [key for key, hold in own.items() if hold.is_decided and key in still_open]
    stored.filter(pk__in=[own[key].pk for key in notes.reopened_holds]).update(is_decided=False)
    holds.carry_over(writing, Query.of_row(earlier=other_email, email=kept.email))


def part(
    writing: Writing,
    kept: Recipient,
    other: Recipient,
    notes: MergeNotes,
    answers: Collection[tuple[int, str, str, str]],
    sign_ups: Collection[datetime],
) -> None:
    """Take the copies back. A no that has come since holds for both, since it was said by one person.

    `answers` has the source, topic, answer and side ("kept" or "other") of what sources say under each one's addresses.
    `sign_ups` has the times at which one was recorded under an address of the other.
    """
    workspace = writing.workspace
    since = workspace.consents.filter(email=kept.email, pk__gt=notes.last_consent)
    topics = list(workspace.consents.filter(email=kept.email).values_list("topic", flat=True).distinct())
    for entry in since.order_by("pk"):
        source = _source_of(entry)
        is_the_others = (source, entry.topic, Said.YES, "other") in answers
        if entry.said in _NOES:
            _copy(entry, other.email, entry.time).save()
        elif entry.time in sign_ups or (is_the_others and (source, entry.topic, Said.YES, "kept") not in answers):
            since.filter(pk=entry.pk).update(email=other.email)
    own = workspace.consents.filter(email=kept.email).exclude(pk__in=notes.added_consents).order_by("time", "pk")
    last_words = {(entry.origin, entry.topic): entry.said for entry in own}
    for entry in workspace.consents.filter(pk__in=notes.added_consents):
        # A no that the source has meanwhile given under the kept address too was taken for a repeat of this one.
        is_unrecorded = last_words.get((entry.origin, entry.topic)) not in (*_NOES, Said.NEVER)
        if not (entry.said in _NOES and is_unrecorded and (_source_of(entry), entry.topic, Said.NO, "kept") in answers):
            entry.delete()
    _part_opt_outs(writing, kept, other, notes)
    _part_holds(writing, kept, other, notes)
    for person in (kept, other):
        consent.rework(writing, Query.of_row(email=person.email), topics)


def _source_of(entry: ConsentEntry) -> int:
    kind, _, pk = entry.origin.partition(":")
    return int(pk) if kind == ActorKind.SOURCE and pk.isdigit() else 0


def _part_opt_outs(writing: Writing, kept: Recipient, other: Recipient, notes: MergeNotes) -> None:
    of_kept = writing.workspace.opt_outs.filter(email=kept.email)
    if of_kept.filter(pk__in=notes.added_opt_outs).delete()[0] and not of_kept.exists():
        reason = {"reason": "It came with a merge that was undone."}
        writing.log(Kind.OPT_OUT_LIFTED, recipient_id=kept.pk, email=kept.email, now=reason)
    since = of_kept.exclude(pk__in=notes.kept_opt_outs).exclude(kind=OptOutKind.BOUNCED)
    _copy_opt_outs(writing, since, other)


def _part_holds(writing: Writing, kept: Recipient, other: Recipient, notes: MergeNotes) -> None:
    stored = writing.workspace.holds
    at_kept = {(hold.topic, hold.source_id): hold for hold in stored.filter(email=kept.email)}
    brought = {(row["topic"], row["source_id"]): row for row in notes.holds}
    for key, hold in at_kept.items():
        is_own = key in notes.kept_holds
        if key in brought:
            row = brought[key] | {"is_decided": brought[key]["is_decided"] or (hold.is_decided and not is_own)}
            stored.create(email=other.email, **row)
            if not is_own:
                hold.delete()
        elif not is_own:
            stored.create(email=other.email, **_row_of(hold))
    stored.filter(pk__in=[hold.pk for key, hold in at_kept.items() if key in notes.reopened_holds]).update(
        is_decided=True
    )
