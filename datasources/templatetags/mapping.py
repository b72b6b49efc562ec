from typing import Any

from django import template
from django.urls import reverse

from datasources.web.mapping_controls import constraint_controls, option_controls
from datasources.web.mapping_form import MappingForm
from datasources.web.mapping_rows import MappingRow

register = template.Library()


@register.inclusion_tag("datasources/mapping_options.html")
def row_options(form: MappingForm, row: MappingRow) -> dict[str, Any]:
    url = reverse("mapping_row", args=[form.source.pk])
    return {"row": row, "options": option_controls(row, url), "constraints": constraint_controls(form, row)}
