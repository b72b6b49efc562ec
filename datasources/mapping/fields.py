"""What a mapping can write, and how new fields are named."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from core.text import fold
from datasources.values.base import Invalid
from datasources.values.constraints import Constraints

LONGEST_NAME = 100
MEMBER = "Member"
_TYPE_PREFIXES = {"subscription": "subscriptions#", "segment": "S_"}
_NAME = re.compile(r"[^\W\d_][\w#-]*(?: [\w#-]+)*").fullmatch
_SECRET = re.compile(
    r"password|passwd|passwort|passphrase|(?<![a-z])(?:pwd|pass|salt|heslo|otp)(?![a-z])|kennwort|mot_de_passe"
    r"|token|secret(?!ar)|(?:api|private|activation|access|auth|reset)_?key"
)

_IDENTIFIER = re.compile(
    r"(?:^|_)(?:(?:client|customer|user|member|order|product|item|event)?id|sku|ean|gtin|upc|isbn|mpn|barcodes?|code|kod"
    r"|number|nr|no|cislo|numero|ref|reference|key|card|account|iban|imei|ico|zip|postcode|[a-z]*(?:nummer|phone)"
    r"|mobile?|cell|tel|telefon|fax|handy|whatsapp|msisdn)(?:_?[0-9]+)?$"
    r"|^(?:id|sku|ean|gtin|cislo|kod|numero|phone|tel|telefon|telephone|fax)_"
)


@dataclass(frozen=True)
class FieldSpec:
    name: str
    type: str
    label: str = ""
    # An invalid value rejects the record, whatever `on_invalid` says.
    strict: bool = False
    constraints: Constraints = field(default_factory=Constraints)
    # Given where several columns may feed the field. It makes one value of theirs.
    combine: Callable[[Iterable[Any]], Any] | None = None
    # The mapping screen lists fields under these headings.
    group: str = ""
    # The target has no such field yet, and the run creates it.
    is_new: bool = False
    # It tells rows apart, so a record whose value is invalid would be taken for another row.
    identifies: bool = False
    # Where the name belongs to something that no mapping can write, this says why.
    refusal: str = ""

    @property
    def rejects(self) -> bool:
        return self.strict or self.constraints.required

    def check(self, value: Any) -> Any:
        if self.type == "segment" and not self.constraints.choices:
            if value.casefold() != MEMBER.casefold():
                raise Invalid(f"is neither {MEMBER} nor empty")
            return MEMBER
        return self.constraints.check(value) if self.constraints.limit_values else value


Fields = dict[str, FieldSpec]


def check_field_name(name: str) -> str:
    if len(name) > LONGEST_NAME or not _NAME(name):
        raise ValueError(
            f"A field's name starts with a letter and has up to {LONGEST_NAME} letters, digits and underscores."
        )
    return name


def type_by_name(name: str) -> str:
    return next((kind for kind, prefix in _TYPE_PREFIXES.items() if name.startswith(prefix) and name != prefix), "")


def own_name(name: str) -> str:
    """Return a field's name without the start that marks a subscription or a segment."""
    # An events source writes a recipient's field as a path, such as recipient.S_vip.
    owner, dot, last = name.rpartition(".")
    return owner + dot + last.removeprefix(_TYPE_PREFIXES.get(type_by_name(last), ""))


def stored_name(name: str, value_type: str) -> str:
    """Return the name under which a field of this type is stored, with the start that the type needs."""
    return name if type_by_name(name) == value_type else _TYPE_PREFIXES.get(value_type, "") + name


def shown_name(name: str) -> str:
    """Return a field's name as pages tell it, such as “news (subscription)”."""
    return f"{own_name(name)} ({kind})" if (kind := type_by_name(name.rpartition(".")[2])) else name


def check_name_and_type(name: str, value_type: str) -> None:
    check_field_name(name)
    kind = type_by_name(name) or value_type
    if kind in _TYPE_PREFIXES and type_by_name(name) != value_type:
        raise ValueError(f"The name of a {kind}, and only of a {kind}, starts with {_TYPE_PREFIXES[kind]}.")


def snake_case(path: str) -> str:
    words = re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", path)))
    name = "_".join(words) or "column"
    return (name if name[0].isalpha() else f"field_{name}")[: LONGEST_NAME - 10].rstrip("_")


def bare(name: str) -> str:
    """A name without its letter case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold(name))


def unused_name(name: str, taken: set[str]) -> str:
    candidate, copy = name, 1
    while candidate.casefold() in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate


def names_an_identifier(name: str) -> bool:
    """Say whether a field or path is named like a code or phone number, whose digits are no quantity."""
    return bool(_IDENTIFIER.search(snake_case(name)))


@lru_cache(maxsize=4096)
def looks_secret(path: str) -> bool:
    return bool(_SECRET.search(snake_case(path)))
