"""A workspace's recipient fields."""

from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from core.errors import UserError
from core.text import clean
from datasources.mapping.fields import Fields, FieldSpec, check_name_and_type, own_name, shown_name, type_by_name
from datasources.staging.columns import JsonMember
from datasources.values import FIELD_TYPES
from datasources.values.birthdays import NO_YEAR, is_yearly
from datasources.values.constraints import Constraints, as_saved, constraints_of
from recipients.conversion import Conversion
from recipients.models import IMPORTED, Field
from recipients.standard_fields import RESERVED_NAMES, STANDARD_FIELDS
from recipients.store.fields import delete_values, rename_values
from recipients.store.retyping import retype
from recipients.store.writing import writing_people
from workspaces import references
from workspaces.actors import Actor, member
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace, name_key
from workspaces.references import Thing


class HoldsValues(UserError):
    """A field's type cannot simply be replaced, since its values must be converted: see `bulk.retyping`."""


def custom_field(name: str, value_type: str) -> FieldSpec:
    group = {"subscription": "Subscriptions", "segment": "Segments"}.get(value_type, "Custom fields")
    return FieldSpec(name, value_type, shown_name(name), group=group)


def stored_fields(workspace: Workspace) -> Fields:
    """Return the fields that can be written."""
    fields = dict(STANDARD_FIELDS)
    for field in workspace.fields.filter(compute__isnull=True):
        plain = fields.get(field.name) or custom_field(field.name, field.type)
        fields[field.name] = replace(plain, constraints=constraints_of(field.constraints))
    return fields


def computed_fields(workspace: Workspace) -> Fields:
    found = workspace.fields.filter(compute__isnull=False)
    return {one.name: FieldSpec(one.name, one.type, one.name, group="Computed fields") for one in found}


def readable_fields(workspace: Workspace) -> Fields:
    return stored_fields(workspace) | computed_fields(workspace)


def mapping_fields(workspace: Workspace) -> Fields:
    """Return the fields that an import can write, and with a `refusal` each name that it must not make a field of."""
    refusals = dict.fromkeys(computed_fields(workspace), "this field is computed from events, so nothing can write it.")
    for name in workspace.segments.values_list("name", flat=True):
        refusals[IMPORTED + name] = "a saved segment has this name, so an imported one cannot."
    refused = {name: FieldSpec(name, "text", name, refusal=refusal) for name, refusal in refusals.items()}
    return stored_fields(workspace) | refused


def _holders(field: Field) -> QuerySet[Any]:
    return field.workspace.recipients.alias(value=JsonMember("fields", field.name)).filter(value__isnull=False)


def _checked_name_and_type(workspace: Workspace, name: str, value_type: str) -> tuple[str, str]:
    # A custom field may have had its name before the mapping did.
    is_custom = name_key(name) not in STANDARD_FIELDS and workspace.fields.filter(name_key=name_key(name)).exists()
    if name_key(name) in RESERVED_NAMES and not is_custom:
        standard = STANDARD_FIELDS.get(name_key(name))
        if standard is None or value_type not in ("", standard.type):
            raise UserError(f"“{name}” is a standard name, whose type cannot change. Choose another name.")
        return standard.name, standard.type
    if name.startswith(IMPORTED) and workspace.segments.filter(name_key=name_key(name.removeprefix(IMPORTED))).exists():
        raise UserError(f"A saved segment is called “{name.removeprefix(IMPORTED)}”. Choose another name.")
    value_type = value_type or type_by_name(name) or "text"
    if value_type not in FIELD_TYPES:
        raise UserError(f"The type must be one of: {', '.join(FIELD_TYPES)}.")
    try:
        check_name_and_type(name, value_type)
    except ValueError as error:
        raise UserError(str(error)) from None
    return name, value_type


def save_field(workspace: Workspace, name: str, value_type: str, constraints: Constraints, actor: str) -> None:
    """Create or change the field. Constraints hold for values from now on, and leave stored ones alone."""
    name, value_type = _checked_name_and_type(workspace, name, value_type)
    with writing_to(workspace):
        field = workspace.fields.filter(name_key=name_key(name)).first() or Field(workspace=workspace, name=name)
        if field.compute:
            raise UserError(
                f"“{field}” is computed, so it cannot hold values. Delete it first, or choose another name."
            )
        if (field.type, field.constraints) == (value_type, as_saved(constraints)):
            return
        if field.pk and field.type != value_type and _holders(field).exists():
            raise HoldsValues(f"“{field}” holds values, so change its type on the Fields page, which has a preview.")
        if field.pk and field.type != value_type:
            # Nobody has a value, but an undo could bring one back.
            with writing_people(workspace, member(actor)) as writing:
                retype(writing, field.name, (field.type, value_type), Conversion(name, value_type, workspace.timezone))
        verb = "Changed" if field.pk or name in STANDARD_FIELDS else "Added"
        text = f"{verb} the field “{own_name(field.name)}” ({value_type})."
        field.type, field.constraints = value_type, as_saved(constraints)
        field.save()
        Activity.objects.create(workspace=workspace, actor=actor, text=text)


def _check_new_name(field: Field, name: str) -> None:
    if field.name in STANDARD_FIELDS:
        raise UserError("A standard field cannot be renamed.")
    if name_key(name) in RESERVED_NAMES:
        raise UserError(f"“{name}” is a standard name. Choose another.")
    _checked_name_and_type(field.workspace, name, "text" if field.compute else field.type)
    is_no_birthday_now = field.type == "date" and is_yearly(field.name) and not is_yearly(name)
    if is_no_birthday_now and _holders(field).filter(value__startswith=NO_YEAR).exists():
        raise UserError(f"“{field}” holds dates without a year, so its name must speak of a birthday or anniversary.")


def rename_field(field: Field, name: str, actor: Actor) -> None:
    """Rename the field, in everyone's values and in all that uses it."""
    workspace, name = field.workspace, clean(name)
    if name == field.name:
        return
    with writing_people(workspace, actor, is_bulk=True) as writing:
        _check_new_name(field, name)
        earlier = references.rename(field, "field", workspace.fields.all(), name, actor.name)
        if earlier != field.name and not field.compute:
            rename_values(writing, earlier, field.name)


def delete_field(field: Field, actor: Actor) -> None:
    """Delete the field with its values."""
    workspace = field.workspace
    if field.name in STANDARD_FIELDS:
        raise UserError("A standard field cannot be deleted.")
    with writing_people(workspace, actor, is_bulk=True) as writing:
        references.note_deletion(Thing(workspace, "field", field.name, str(field)), actor.name)
        if not field.compute:
            delete_values(writing, field.name)
        field.delete()
