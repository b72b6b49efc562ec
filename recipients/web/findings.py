"""A check's figures as the data quality page shows them, each with a link to its people."""

from dataclasses import dataclass
from typing import Any

from django.utils.http import urlencode

from datasources.mapping.conditions import as_text
from datasources.mapping.fields import Fields
from datasources.values.text import for_display
from recipients.bulk.choosing import Choice
from recipients.fields import stored_fields
from recipients.lists import UNLISTED
from recipients.mailable import Objection
from recipients.quality.figures import FieldFigures, Figures
from recipients.quality.findings import Finding
from recipients.quality.scopes import Scope


@dataclass(frozen=True)
class Found:
    """Some people. `choice` is what a bulk action on them posts."""

    label: str
    count: int
    url: str
    choice: str = ""


class ShownFigures:
    def __init__(self, scope: Scope, figures: Figures) -> None:
        self.figures, self._rule, self._people_url = figures, scope.rule, scope.people_url
        self._fields: Fields = stored_fields(scope.workspace)
        # A field can have been renamed or deleted since the check.
        self._filled = [one for one in figures.fields if one.filled and one.name in self._fields]

    def _found(self, label: str, count: int, finding: Finding) -> Found:
        url = f"{self._people_url}?{urlencode({'finding': finding.text})}"
        return Found(label, count, url, Choice(self._rule, finding=finding.text).text)

    def _where(self, label: str, count: int, **condition: Any) -> Found:
        return Found(label, count, f"{self._people_url}?{urlencode({'where': as_text([condition])})}")

    @property
    def mailable(self) -> Found:
        return Found("Can be mailed", self.figures.mailable, f"{self._people_url}?status=mailable")

    @property
    def objections(self) -> list[Found]:
        counts = self.figures.objections
        found = [
            self._found(one.label, counts[one], Finding("objection", one.value)) for one in Objection if one in counts
        ]
        if UNLISTED in counts:
            found.append(Found("On no list", counts[UNLISTED], f"{self._people_url}?status={UNLISTED}"))
        return found

    @property
    def typos(self) -> list[tuple[Found, str]]:
        return [
            (self._found(one.domain, one.count, Finding("domain", one.domain)), one.correction)
            for one in self.figures.typos
        ]

    @property
    def doubtful_addresses(self) -> list[tuple[Found, str]]:
        disposable = self._found("Disposable addresses", self.figures.disposable, Finding("disposable"))
        role = self._found("Role addresses", self.figures.role, Finding("role"))
        both = [
            (disposable, "Throwaway mailboxes, which are seldom read after their first day."),
            (role, "Such as info@ and sales@. Several people may read them, who have not all agreed."),
        ]
        return [one for one in both if one[0].count]

    @property
    def spellings(self) -> list[dict[str, Any]]:
        groups = []
        for field in self._filled:
            for group in field.spellings:
                everyone = Finding("spellings", field.name, tuple(value for value, _ in group))
                groups.append(
                    {
                        "field": self._fields[field.name],
                        "all": self._found("", sum(count for _, count in group), everyone),
                        "each": [
                            self._found(one, count, Finding("spellings", field.name, (one,))) for one, count in group
                        ],
                    }
                )
        return groups

    def _field_row(self, field: FieldFigures) -> dict[str, Any]:
        name, people = field.name, self.figures.people
        return {
            "label": self._fields[name].label,
            "filled": field.filled,
            # It is rounded down, so that 100% means everyone.
            "percent": field.filled * 100 // people,
            "empty": self._where("", people - field.filled, field=name, **{"is": "unset"}),
            "commonest": [
                self._where(for_display(value), count, field=name, value=value, **{"is": "eq"})
                for value, count in field.commonest
            ],
            "is_estimate": field.is_estimate,
        }

    @property
    def fields(self) -> list[dict[str, Any]]:
        return [self._field_row(one) for one in sorted(self._filled, key=lambda one: -one.filled)]

    @property
    def empty_fields(self) -> list[str]:
        return [
            self._fields[one.name].label for one in self.figures.fields if not one.filled and one.name in self._fields
        ]
