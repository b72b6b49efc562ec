"""The figures of a data quality page, which are tallied from one pass over its people."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Struct

from datasources.mapping.fields import Fields, FieldSpec
from recipients.quality.addresses import PROVIDERS, ROLES, correction_of, disposable_domains
from recipients.quality.spellings import can_be_misspelled, groups_of_spellings

_COMMONEST = 3
_MOST_TYPOS = 50
_MOST_GROUPS = 10
_MOST_SPELLINGS = 20
_LONGEST_VALUE = 100
# All fields together count this many different values. Where there are more, the rarest are let go.
_VALUES_COUNTED = 400_000
_FEWEST_PER_FIELD = 1000
# A domain that has this many people, and as many as the provider that it resembles, is taken to be real.
_TOO_MANY_FOR_A_TYPO = 100


class Person(NamedTuple):
    id: int
    email: str
    fields: dict[str, Any]


class FieldFigures(Struct):
    name: str
    filled: int
    # Values that several people share, with how many.
    commonest: list[tuple[Any, int]]
    # The field has too many different values to count them all, so each count is the least that it can be.
    is_estimate: bool
    # For each value that has several spellings, those with their counts.
    spellings: list[list[tuple[str, int]]]


class Typo(Struct):
    domain: str
    correction: str
    count: int


class Figures(Struct):
    people: int
    # How many are not mailed, by `mailable.Objection` or else as `lists.UNLISTED`.
    objections: dict[str, int]
    fields: list[FieldFigures]
    typos: list[Typo]
    disposable: int
    role: int

    @property
    def mailable(self) -> int:
        return self.people - sum(self.objections.values())


class _FieldTally:
    def __init__(self, field: FieldSpec, room: int) -> None:
        self._field, self._room = field, room
        self._filled, self._counts, self._is_estimate = 0, Counter[Any](), False

    def add(self, people: Sequence[Person]) -> None:
        name = self._field.name
        values = [one.fields[name] for one in people if name in one.fields]
        self._filled += len(values)
        if self._field.type in ("json", "coordinates"):
            return
        if self._field.type == "list":
            values = [item for item in chain.from_iterable(values) if not isinstance(item, list | dict)]
        self._counts.update([one for one in values if type(one) is not str or len(one) <= _LONGEST_VALUE])
        if len(self._counts) > self._room:
            self._counts, self._is_estimate = Counter(dict(self._counts.most_common(self._room // 4))), True

    def figures(self) -> FieldFigures:
        shared = sorted((one for one in self._counts.items() if one[1] > 1), key=lambda one: (-one[1], str(one[0])))
        groups = groups_of_spellings(self._field.name, self._counts) if can_be_misspelled(self._field) else []
        spellings = [group[:_MOST_SPELLINGS] for group in groups[:_MOST_GROUPS]]
        return FieldFigures(self._field.name, self._filled, shared[:_COMMONEST], self._is_estimate, spellings)


class Tally:
    """Takes people a page at a time, in memory that does not grow with their number."""

    def __init__(self, fields: Fields) -> None:
        room = max(_FEWEST_PER_FIELD, _VALUES_COUNTED // len(fields))
        self._fields = [_FieldTally(field, room) for field in fields.values()]
        self._objections, self._typos, self._meant = Counter[str](), Counter[str](), Counter[str]()
        self._people = self._disposable = self._role = 0

    def add(self, people: Sequence[Person], objections: Sequence[str | None]) -> None:
        self._people += len(people)
        self._objections.update(filter(None, objections))
        parts = [one.email.rpartition("@") for one in people]
        self._role += sum(local in ROLES for local, _, _ in parts)
        for domain, count in Counter(domain for _, _, domain in parts).items():
            if correction_of(domain):
                self._typos[domain] += count
            elif domain in disposable_domains():
                self._disposable += count
            elif domain in PROVIDERS:
                self._meant[domain] += count
        for field in self._fields:
            field.add(people)

    def figures(self) -> Figures:
        typos = [
            Typo(domain, correction_of(domain), count)
            for domain, count in sorted(self._typos.items(), key=lambda one: (-one[1], one[0]))
            if correction_of(domain) not in PROVIDERS
            or count < max(_TOO_MANY_FOR_A_TYPO, self._meant[correction_of(domain)])
        ]
        fields = [field.figures() for field in self._fields]
        return Figures(self._people, dict(self._objections), fields, typos[:_MOST_TYPOS], self._disposable, self._role)
