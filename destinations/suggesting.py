"""Suggests a mapping from the names of a platform's fields."""

from collections.abc import Sequence

from datasources.mapping.fields import Fields, bare, own_name, type_by_name
from destinations.audience import Person
from destinations.platforms.base import Platform
from destinations.platforms.fields import Misfit, RemoteField, fit
from recipients.importing.synonyms import SYNONYMS


def outside_name(name: str) -> str:
    """Return what to call a field on a platform, such as news_subscription. Mailchimp keeps only the start."""
    return f"{own_name(name)}_{kind}" if (kind := type_by_name(name)) else name


def filled_fields(ours: Fields, sample: Sequence[Person]) -> list[str]:
    return [name for name in ours if any(person.fields.get(name) is not None for person in sample)]


def _fits(name: str, field: RemoteField, sample: Sequence[Person]) -> bool:
    try:
        return bool([fit(value, field) for person in sample if (value := person.value(name)) is not None])
    except Misfit:
        return False


def suggest_mapping(
    platform: type[Platform], remote: Sequence[RemoteField], ours: Fields, sample: Sequence[Person]
) -> dict[str, str]:
    """Match fields by name or label, where the sample has values for them and all of those fit."""
    by_name = SYNONYMS | {"addr1": "street"} | {bare(outside_name(name)): name for name in ours}
    mapping = {}
    for field in remote:
        matches = (by_name.get(bare(text)) for text in (field.name.rpartition(".")[2], field.label))
        if name := next((one for one in matches if one in ours and _fits(one, field, sample)), None):
            mapping[field.name] = name
    return platform.sendable(mapping)
