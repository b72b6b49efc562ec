from django.contrib import admin

from recipients.lists import lists_of
from recipients.models import Event, Field, OptOut, Recipient, RecipientList
from workspaces.support import ReadOnlyAdmin


@admin.register(Recipient)
class RecipientAdmin(ReadOnlyAdmin):
    list_display = ["email", "full_name", "workspace", "updated_at"]
    list_filter = ["workspace"]
    search_fields = ["email", "search"]
    fields = ["email", "workspace", "lists", "opted_out_by", "fields", "created_at", "updated_at"]

    def lists(self, recipient: Recipient) -> str:
        return ", ".join(map(str, lists_of(recipient)))

    def opted_out_by(self, recipient: Recipient) -> str:
        return ", ".join(one.origin_name for one in recipient.workspace.opt_outs.filter(email=recipient.email))


@admin.register(RecipientList)
class ListAdmin(ReadOnlyAdmin):
    list_display = ["name", "workspace", "created_at"]
    list_filter = ["workspace"]
    search_fields = ["name"]


@admin.register(OptOut)
class OptOutAdmin(ReadOnlyAdmin):
    list_display = ["email", "workspace", "origin_name", "time"]
    list_filter = ["workspace"]
    search_fields = ["email"]


@admin.register(Field)
class FieldAdmin(ReadOnlyAdmin):
    list_display = ["name", "workspace", "type"]
    list_filter = ["workspace", "type"]
    search_fields = ["name"]


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["name", "time", "recipient", "client_id", "workspace"]
    list_filter = ["workspace"]
    list_select_related = ["recipient", "workspace"]
    search_fields = ["recipient__email", "client_id", "name"]
