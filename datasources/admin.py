"""Support staff's view of sources and runs, across workspaces."""

import tomllib
from collections.abc import Callable, Iterable
from typing import Any

import tomli_w
from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from datasources.jobs import lifecycle
from datasources.jobs.starting import nudge, start_run
from datasources.models import Problem, Run, Source
from datasources.runs import decisions
from datasources.sources.saving import definition_of, save_source, whole_definition
from workspaces.errors import UserError
from workspaces.models import Activity
from workspaces.support import ReadOnlyAdmin, support_actor


class DefinitionForm(forms.ModelForm):
    definition = forms.CharField(
        widget=forms.Textarea({"rows": 24, "cols": 100}),
        help_text="Settings and mapping, as in the configuration file. Secrets are not shown, and stay as they are.",
    )

    class Meta:
        model = Source
        fields: list[str] = []

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["definition"] = tomli_w.dumps(definition_of(self.instance), multiline_strings=True)

    def clean_definition(self) -> dict[str, Any]:
        try:
            changes = whole_definition(tomllib.loads(self.cleaned_data["definition"]))
            # Saving is the check. Admin saves for good once the whole form is valid.
            with transaction.atomic():
                save_source(Source.objects.get(pk=self.instance.pk), changes, actor="")
                transaction.set_rollback(True)
        except (tomllib.TOMLDecodeError, UserError) as error:
            raise forms.ValidationError(str(error)) from None
        return changes


class SourceActions(ReadOnlyAdmin):
    def has_operate_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("datasources.change_source")

    def act(self, request: HttpRequest, objects: Iterable[Any], done: str, action: Callable[[Any, str], Any]) -> None:
        actor = support_actor(request)
        for one in objects:
            source = one.source if isinstance(one, Run) else one
            try:
                action(one, actor)
            except UserError as error:
                self.message_user(request, f"{one}: {error}", messages.ERROR)
                continue
            self.log_change(request, one, done)
            Activity.objects.create(workspace=source.workspace, actor=actor, text=f"{done}: “{source}”.")
            self.message_user(request, f"{one}: {done.lower()}.")


@admin.register(Source)
class SourceAdmin(SourceActions):
    form = DefinitionForm
    list_display = ["name", "workspace", "last_success_at", "next_run_at", "runs"]
    list_filter = ["workspace"]
    search_fields = ["name", "workspace__name"]
    readonly_fields = ["workspace", "last_success_at", "next_run_at", "runs"]
    actions = ["run", "preview", "pause", "resume"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_operate_permission(request)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, *(["definition"] if self.has_change_permission(request) else [])]

    def save_model(self, request: HttpRequest, obj: Source, form: Any, change: bool) -> None:
        if save_source(obj, form.cleaned_data["definition"], support_actor(request)):
            self.message_user(
                request, "The address names another server, so the secrets were cleared.", messages.WARNING
            )

    def runs(self, source: Source) -> str:
        return format_html(
            '<a href="{}?source__id__exact={}">Runs</a>', reverse("admin:datasources_run_changelist"), source.pk
        )

    @admin.action(description="Run now", permissions=["operate"])
    def run(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        self.act(request, sources, "Started a run", start_run)

    @admin.action(description="Preview", permissions=["operate"])
    def preview(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        self.act(request, sources, "Started a preview", lambda source, actor: start_run(source, actor, is_preview=True))

    @admin.action(description="Pause", permissions=["operate"])
    def pause(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        self.act(request, sources, "Paused", lambda source, actor: save_source(source, {"paused": True}, actor))

    @admin.action(description="Resume", permissions=["operate"])
    def resume(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        self.act(request, sources, "Resumed", lambda source, actor: save_source(source, {"paused": False}, actor))


@admin.register(Run)
class RunAdmin(SourceActions):
    list_display = ["id", "source", "source__workspace", "status", "created_at", "message"]
    list_filter = ["status", "source__workspace"]
    search_fields = ["=id", "source__name", "message"]
    fields = [
        *("source", "status", "message", "warnings", "holds", "counts", "changed_fields", "problem_list"),
        *("trigger", "actor", "upload_name", "file_name", "created_at", "started_at", "finished_at"),
    ]
    actions = ["rerun", "cancel", "approve", "discard", "undo"]

    @admin.display(description="Problems")
    def problem_list(self, run: Run) -> str:
        total = sum(group["count"] for group in run.problem_groups)
        return format_html(
            '<a href="{}?run__id__exact={}">{}</a>', reverse("admin:datasources_problem_changelist"), run.pk, total
        )

    @admin.action(description="Run the source again", permissions=["operate"])
    def rerun(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act(request, runs, "Started a run", lambda run, actor: start_run(run.source, actor))

    @admin.action(description="Approve", permissions=["operate"])
    def approve(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act(request, runs, "Approved a run", lambda run, actor: nudge(decisions.approve(run, actor)))

    @admin.action(description="Discard", permissions=["operate"])
    def discard(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act(request, runs, "Discarded a run", decisions.discard)

    @admin.action(description="Undo, keeping its opt-outs", permissions=["operate"])
    def undo(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act(
            request, runs, "Started an undo", lambda run, actor: decisions.start_undo(run, actor, with_opt_outs=False)
        )

    @admin.action(description="Cancel", permissions=["operate"])
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act(
            request, [run for run in runs if run.is_active], "Cancelled a run", lambda run, _: lifecycle.cancel(run)
        )


@admin.register(Problem)
class ProblemAdmin(ReadOnlyAdmin):
    list_display = ["run", "position", "field", "path", "value", "reason", "rejected"]
    ordering = ["-run_id", "position"]
