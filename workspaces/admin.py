from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.http import HttpRequest

from workspaces.forms import WorkspaceForm
from workspaces.models import Activity, Member, User, Workspace
from workspaces.support import ReadOnlyAdmin

admin.site.site_header = admin.site.site_title = "Headwater support"


class MemberInline(admin.TabularInline):
    model = Member
    extra = 0
    autocomplete_fields = ["user", "workspace"]


@admin.register(User)
class UserAdmin(DjangoUserAdmin):
    ordering = ["email"]
    search_fields = ["email"]
    list_display = ["email", "is_active", "is_staff", "last_login"]
    inlines = [MemberInline]
    fieldsets = [
        (None, {"fields": ["email", "password", "is_active"]}),
        ("Support", {"fields": ["is_staff", "is_superuser", "groups", "user_permissions"]}),
    ]
    add_fieldsets = ((None, {"fields": ["email", "password1", "password2"]}),)


@admin.register(Workspace)
class WorkspaceAdmin(admin.ModelAdmin):
    form = WorkspaceForm
    list_display = ["name", "timezone"]
    search_fields = ["name"]
    inlines = [MemberInline]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # It would take the workspace's opt-outs with it.
        return False


@admin.register(Activity)
class ActivityAdmin(ReadOnlyAdmin):
    list_display = ["time", "workspace", "actor", "text"]
    list_filter = ["workspace"]
    search_fields = ["actor", "text"]
