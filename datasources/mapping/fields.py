"""What a mapping can write, and how new fields are named."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from datasources.values.text import fold

LONGEST_NAME = 100
_NAME = re.compile(r"[^\W\d_][\w#-]*(?: [\w#-]+)*").fullmatch
_SECRET = re.compile(
    r"password|passwd|passwort|passphrase|(?<![a-z])(?:pwd|pass|salt|heslo|otp)(?![a-z])|kennwort|mot_de_passe"
    r"|token|secret(?!ar)|api_?key|private_?key"
)


@dataclass(frozen=True)
class FieldSpec:
    name: str
    type: str
    label: str = ""
    # An invalid value rejects the record, whatever `on_invalid` says.
    strict: bool = False
    # Given where several columns may feed the field. It makes one value of theirs.
    combine: Callable[[Iterable[Any]], Any] | None = None
    # The mapping screen lists fields under these headings.
    group: str = ""
    # The target has no such field yet, and the run creates it.
    is_new: bool = False


Fields = dict[str, FieldSpec]


def check_field_name(name: str) -> str:
    if len(name) > LONGEST_NAME or not _NAME(name):
        raise ValueError(
            f"A field's name starts with a letter and has up to {LONGEST_NAME} letters, digits and underscores."
        )
    return name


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


@lru_cache(maxsize=4096)
def looks_secret(path: str) -> bool:
    return bool(_SECRET.search(snake_case(path)))
