"""The first records as the mapping on the screen would store them."""

from dataclasses import dataclass
from typing import Any

from datasources.mapping.mapper import Mapper
from datasources.models import describe_problem
from datasources.values.text import for_display
from datasources.web.mapping_form import MappingForm


@dataclass
class SampleRecord:
    position: int
    outcome: str
    cells: list[str]
    problems: list[str]


def sample_records(form: MappingForm) -> dict[str, Any]:
    entries = form.entries()
    if entries is None or form.structure is None or not form.structure.first_records:
        return {}
    batch = form.structure.first_batch()
    config = form.source.config | {"date_order": form.date_order}
    rows = Mapper(entries, form.target.key, config).primed_by(batch).map(batch)
    form.target.refine(rows)
    columns = form.target.shown_columns(rows, form.fields)
    records = [
        SampleRecord(
            position,
            "rejected" if index in rows.rejected else "skipped" if index in rows.skipped else "",
            [for_display(values[index]) for values in columns.values()],
            [describe_problem(one.path, one.value, one.reason) for one in rows.problems if one.position == position],
        )
        for index, position in enumerate(rows.positions)
    ]
    return {"headings": list(columns), "records": records, "unit": form.structure.unit}
