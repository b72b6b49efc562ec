"""Lets support staff find an uploaded picture, and take down one that should not be public."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from delivery.editor_models import Picture
from workspaces.models import Activity
from workspaces.support import ReadOnlyAdmin, support_actor


@admin.register(Picture)
class PictureAdmin(ReadOnlyAdmin):
    list_display = ["name", "workspace", "created_at", "expires_at"]
    list_filter = ["workspace"]
    search_fields = ["name"]
    fields = ["name", "workspace", "created_at", "expires_at"]
    actions = ["take_down"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer("content")

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.change_campaign")

    @admin.action(description="Delete, also from mail that has been sent", permissions=["operate"])
    def take_down(self, request: HttpRequest, pictures: QuerySet[Picture]) -> None:
        for picture in pictures:
            text = f"Deleted the picture {picture}."
            Activity.objects.create(workspace=picture.workspace, actor=support_actor(request), text=text)
            picture.delete()
