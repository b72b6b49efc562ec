"""Removes what imports have left of a person outside the store: kept inputs, samples, problems, texts and rules."""

import re
from collections.abc import Iterator
from contextlib import suppress

from django.db.models import F, Q

from datasources.inputs import delete_upload, delete_uploads
from datasources.models import Analysis, Correction, Example, FingerprintBlock, Problem, Run, Source, Upload
from recipients.identifiers import Identifiers, whole, without_addresses
from recipients.models import Event
from workspaces.models import Workspace

_ERASED = "(erased)"
_BLOCK_BYTES = 1 << 22
# How archives and workbooks begin, in which no text can be found without unpacking them.
_PACKED = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\xd0\xcf\x11\xe0")
_SHOWN_OF_A_VALUE = 100


def uploads_with(person: Identifiers) -> list[Upload]:
    """Return the kept inputs that may name the person. It reads every one, so call it before taking the lock."""
    texts = [*person.addresses, *person.client_ids]
    uploads = Upload.objects.filter(source__in=person.sources)
    return [upload for upload in uploads if _may_hold(upload, texts)]


def _may_hold(upload: Upload, texts: list[str]) -> bool:
    # Encodings differ in the other letters, so only a text's longest plain part is looked for.
    parts = [max(re.split(r"[^ -~]", text.lower()), key=len) for text in texts]
    wanted = [
        (part.encode(), re.compile(whole(part).encode() if part in texts else re.escape(part).encode()))
        for part in parts
    ]
    with suppress(FileNotFoundError), upload.file.open("rb") as stream:
        tail, block = b"", stream.read(_BLOCK_BYTES)
        if block.startswith(_PACKED):
            return True
        while block:
            # Without its zeros, UTF-16 reads as ASCII.
            text = tail + block.replace(b"\0", b"").lower()
            if any(plain in text and pattern.search(text) for plain, pattern in wanted):
                return True
            tail, block = text[-300:], stream.read(_BLOCK_BYTES)
    return False


def _examples(person: Identifiers) -> Q:
    of_workspace = Q(run__source__workspace=person.workspace)
    return (of_workspace & Q(label__in=person.addresses)) | Q(
        label__in=person.client_ids, run__source__in=person.sources
    )


def _corrections(person: Identifiers) -> list[Correction]:
    found = Q(pk__in=[])
    for address in person.addresses:
        found |= Q(patch__iregex=whole(address))
    mended = person.problems_mentioning().filter(run__correcting_runs__corrections__position=F("position"))
    found |= Q(pk__in=mended.values("run__correcting_runs__corrections"))
    return list(Correction.objects.filter(found, source__workspace=person.workspace))


def typos_of(person: Identifiers) -> list[str]:
    """Return the texts that people have corrected to one of the person's addresses."""
    return [
        correction.patch["cells"][path]
        for correction in _corrections(person)
        for path in correction.patch.get("telling_paths", ())
        if str(correction.patch["edits"][path]).lower() in person.addresses
    ]


def _sources_with(person: Identifiers) -> Iterator[int]:
    """Yield those that have had the person."""
    workspace, addresses = person.workspace, person.addresses
    yield from workspace.sources.filter(supplies__recipient__in=person.ids).values_list("pk", flat=True)
    yield from Event.objects.filter(recipient__in=person.ids).values_list("source_id", flat=True).distinct()
    yield from person.problems_mentioning().values_list("run__source", flat=True)
    yield from Example.objects.filter(_examples(person)).values_list("run__source", flat=True)
    yield from workspace.holds.filter(email__in=addresses).values_list("source_id", flat=True)
    for said in (workspace.opt_outs, workspace.consents):
        origins = said.filter(email__in=addresses, origin__startswith="source:").values_list("origin", flat=True)
        yield from (int(origin.removeprefix("source:")) for origin in origins)
    yield from (correction.source_id for correction in _corrections(person))
    for address in addresses:
        analyses = Analysis.objects.filter(source__workspace=workspace, result__iregex=whole(address))
        yield from analyses.values_list("source", flat=True)


def _scrub_texts(workspace: Workspace, address: str) -> None:
    pattern = whole(address)
    for rows, name in (
        (workspace.activities.all(), "text"),
        (Run.objects.filter(source__workspace=workspace), "message"),
    ):
        for pk, text in rows.filter(**{f"{name}__iregex": pattern}).values_list("pk", name):
            rows.filter(pk=pk).update(**{name: re.sub(pattern, _ERASED, text, flags=re.IGNORECASE)})
    workspace.alerts.filter(content__iregex=pattern).delete()


def _scrub_rules(person: Identifiers) -> None:
    workspace = person.workspace
    for rows, column in (
        (workspace.segments.all(), "where"),
        (workspace.fields.filter(compute__isnull=False), "compute"),
        (workspace.bulk_actions.filter(choice__isnull=False), "choice"),
    ):
        for pk, rule in rows.values_list("pk", column):
            if (scrubbed := without_addresses(rule, person.addresses)) != rule:
                rows.filter(pk=pk).update(**{column: scrubbed})


def _scrub_filters(person: Identifiers) -> None:
    """A filter is a rule, or a Liquid condition as text. Each run has a copy of its own."""
    sources = Source.objects.filter(pk__in=[source.pk for source in person.sources])
    runs = Run.objects.filter(source__in=sources)
    for rows, column in ((sources, "settings"), (runs, "settings"), (runs, "overrides")):
        for pk, settings in rows.filter(**{f"{column}__has_key": "filter"}).values_list("pk", column):
            rule = settings["filter"]
            if (scrubbed := without_addresses(rule, person.addresses, is_value=isinstance(rule, str))) != rule:
                rows.filter(pk=pk).update(**{column: settings | {"filter": scrubbed}})


def _delete_problems(person: Identifiers) -> None:
    """The record that a correction mended goes too: it has the person's values, if under a mistyped address."""
    about = Q(pk__in=list(person.problems_mentioning().values_list("pk", flat=True)))
    for correction in _corrections(person):
        about |= Q(run=correction.run.corrects_id, position=correction.position)
        correction.delete()
    problems = Problem.objects.filter(about)
    # A run that failed for want of a usable record quotes the first one's value.
    for pk, message, value in (
        problems.exclude(run__message="").exclude(value="").values_list("run", "run__message", "value")
    ):
        if (quoted := f"“{value[:_SHOWN_OF_A_VALUE]}”") in message:
            Run.objects.filter(pk=pk).update(message=message.replace(quoted, f"“{_ERASED}”"))
            alerts = person.workspace.alerts
            alerts.filter(pk__in=[one.pk for one in alerts.all() if quoted in str(one.content)]).delete()
    problems.delete()


def remove(person: Identifiers, uploads: list[Upload], more_sources: set[int]) -> None:
    """The caller holds the workspace's lock. `more_sources` are others whose kept input may have the person in it."""
    workspace = person.workspace
    sources = Source.objects.filter(workspace=workspace, pk__in=more_sources.union(_sources_with(person)))
    for source in sources:
        delete_uploads(source)
    for upload in Upload.objects.filter(pk__in=[one.pk for one in uploads]):
        delete_upload(upload)
    # A column's samples can have a value of theirs without anything that says whose it is.
    Analysis.objects.filter(Q(source__in=sources) | Q(source__in=person.sources), finished_at__isnull=False).delete()
    _delete_problems(person)
    Example.objects.filter(_examples(person)).delete()
    for address in person.addresses:
        _scrub_texts(workspace, address)
    _scrub_rules(person)
    _scrub_filters(person)
    # They hold a hash of each address that a source has applied.
    FingerprintBlock.objects.filter(source__workspace=workspace).delete()
