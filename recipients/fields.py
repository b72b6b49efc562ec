"""A workspace's recipient fields."""

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from datasources.mapping.fields import Fields, FieldSpec, check_field_name
from datasources.staging.columns import JsonMember
from datasources.staging.dialects import current_dialect
from datasources.values import FIELD_TYPES
from recipients.models import Field, Recipient
from recipients.standard_fields import RESERVED_NAMES, STANDARD_FIELDS
from workspaces.errors import UserError
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace, name_key


def stored_fields(workspace: Workspace) -> Fields:
    return STANDARD_FIELDS | {
        field.name: FieldSpec(field.name, field.type, field.name, group="Custom fields")
        for field in workspace.fields.all()
    }


def _holders(field: Field) -> QuerySet[Recipient]:
    return field.workspace.recipients.alias(value=JsonMember("fields", field.name)).filter(value__isnull=False)


def save_field(workspace: Workspace, name: str, value_type: str, actor: str) -> None:
    """Create the field, or change its type."""
    if value_type not in FIELD_TYPES:
        raise UserError(f"The type must be one of: {', '.join(FIELD_TYPES)}.")
    if name_key(name) in RESERVED_NAMES:
        standard = STANDARD_FIELDS.get(name_key(name))
        if standard and standard.type == value_type:
            return
        raise UserError(f"“{name}” is a standard name, whose type cannot change. Choose another name.")
    try:
        check_field_name(name)
    except ValueError as error:
        raise UserError(str(error)) from None
    with writing_to(workspace):
        field = workspace.fields.filter(name_key=name_key(name)).first() or Field(workspace=workspace, name=name)
        if field.type == value_type:
            return
        if field.pk and _holders(field).exists():
            raise UserError(f"“{field}” holds values, so its type cannot change. Make a new field instead.")
        text = f"{'Changed' if field.pk else 'Added'} the field “{field}” ({value_type})."
        field.type = value_type
        field.save()
        Activity.objects.create(workspace=workspace, actor=actor, text=text)


def delete_field(field: Field, actor: str) -> None:
    """Delete the field with its values."""
    workspace = field.workspace
    with writing_to(workspace), connection.cursor() as cursor:
        for source in workspace.sources.all():
            if field.name_key in map(name_key, source.mapping or ()):
                raise UserError(f"The source “{source}” writes this field. Take it out of that mapping first.")
        holders, values = _holders(field).values("pk").query.sql_with_params()
        cursor.execute(
            f"UPDATE {Recipient._meta.db_table} SET fields = {current_dialect().without_member('fields', '%s')}, "
            f"updated_at = %s WHERE id IN ({holders})",
            [field.name, connection.ops.adapt_datetimefield_value(timezone.now()), *values],
        )
        Activity.objects.create(workspace=workspace, actor=actor, text=f"Deleted the field “{field}”.")
        field.delete()
