from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from workspaces import accounts
from workspaces.errors import UserError
from workspaces.forms import FirstAdminForm
from workspaces.models import Role
from workspaces.scoping import SESSION_KEY, Request, workspace_view


def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    landing = accounts.landing_of(token)
    if landing is None:
        return render(request, "workspaces/link_used.html", status=404)
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        try:
            user = accounts.create_first_admin(**form.cleaned_data)
        except UserError:
            return render(request, "workspaces/link_used.html", status=404)
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        request.session[SESSION_KEY] = landing.pk
        return redirect("home")
    return render(request, "workspaces/first_admin.html", {"form": form})


@require_POST
@workspace_view(post=Role.VIEWER)
def switch(request: Request, pk: int) -> HttpResponse:
    request.session[SESSION_KEY] = get_object_or_404(request.user.memberships, workspace_id=pk).workspace_id
    return redirect("home")
