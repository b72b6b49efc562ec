from django.contrib import messages
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from datasources.jobs import health
from workspaces.forms import WorkspaceForm
from workspaces.locking import writing_to
from workspaces.models import Activity, Role, Workspace
from workspaces.paging import page_of
from workspaces.scoping import Request, workspace_view


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Fails only without a database, so that stopped workers do not take the pages down. `?all` fails for any part."""
    try:
        parts = {"database": True} | health.alive()
    except Error:
        parts = {"database": False, "scheduler": False, "workers": False}
    is_healthy = all(parts.values()) if "all" in request.GET else parts["database"]
    return JsonResponse(parts, status=200 if is_healthy else 503)


@workspace_view(get=Role.ADMIN, post=Role.ADMIN)
def workspace_settings(request: Request) -> HttpResponse:
    workspace = Workspace.objects.get(pk=request.workspace.pk)
    form = WorkspaceForm(request.POST if request.method == "POST" else None, instance=workspace)
    if form.is_valid():
        with writing_to(workspace):
            form.save()
            if form.changed_data:
                text = f"Changed {', '.join(form.changed_data)} of the workspace."
                Activity.objects.create(workspace=workspace, actor=request.user.email, text=text)
        messages.success(request, "The settings are saved.")
        return redirect("settings")
    return render(
        request, "workspaces/settings.html", {"form": form, "page": page_of(request, workspace.activities.all(), 25)}
    )
