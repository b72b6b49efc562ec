from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.http import HttpRequest

from workspaces.forms import WorkspaceForm
from workspaces.models import Activity, Member, Role, User, Workspace
from workspaces.support import ReadOnlyAdmin, support_actor

admin.site.site_header = admin.site.site_title = "Headwater support"


class MemberInline(admin.TabularInline):
    model = Member
    extra = 0
    autocomplete_fields = ["user", "workspace"]


class LogsMembers(admin.ModelAdmin):
    """The workspace's admins see what support staff have done to its members."""

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        before = set(Member.objects.filter(pk__in=formset.get_queryset()).values_list("workspace", "user", "role"))
        super().save_formset(request, form, formset, change)
        members = Member.objects.filter(**{formset.fk.name: formset.instance})
        after = set(members.values_list("workspace", "user", "role"))
        roles = {(workspace, user): role for workspace, user, role in after}
        for workspace, user in {entry[:2] for entry in before ^ after}:
            role, who = roles.get((workspace, user)), User.objects.get(pk=user)
            text = f"Made {who} {Role(role).label.lower()}." if role else f"Removed {who}."
            Activity.objects.create(workspace_id=workspace, actor=support_actor(request), text=text)


@admin.register(User)
class UserAdmin(LogsMembers, DjangoUserAdmin):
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
class WorkspaceAdmin(LogsMembers):
    form = WorkspaceForm
    list_display = ["name", "timezone"]
    search_fields = ["name"]
    inlines = [MemberInline]

    def save_model(self, request: HttpRequest, obj: Workspace, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and form.changed_data:
            text = f"Changed {', '.join(form.changed_data)} of the workspace."
            Activity.objects.create(workspace=obj, actor=support_actor(request), text=text)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # It would take the workspace's opt-outs with it.
        return False


@admin.register(Activity)
class ActivityAdmin(ReadOnlyAdmin):
    list_display = ["time", "workspace", "actor", "text"]
    list_filter = ["workspace"]
    search_fields = ["actor", "text"]
