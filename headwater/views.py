from django import forms
from django.contrib import messages
from django.core.validators import URLValidator
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.log import log_response
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.alerts import outbox
from core.alerts.emails import email_route
from core.alerts.webhooks import remove_webhook, set_webhook
from core.errors import UserError
from core.jobs import health
from core.models import Webhook
from workspaces.forms import WorkspaceForm
from workspaces.models import Workspace
from workspaces.scoping import SESSION_KEY, Request, admin_view, lock_for_saving

_ALERTS_SHOWN = 8


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Fails only without a database, so that stopped workers do not take the pages down. `?all` fails for any part."""
    try:
        parts = {"database": True} | health.alive() | {"queues": not health.hold_up()}
    except Error:
        parts = dict.fromkeys(("database", "scheduler", *health.POOLS, "queues"), False)
    is_healthy = all(parts.values()) if "all" in request.GET else parts["database"]
    response = JsonResponse(parts, status=200 if is_healthy else 503)
    if not is_healthy:
        failing = ", ".join(name for name, is_well in parts.items() if not is_well)
        log_response("The health check fails for: %s.", failing, response=response)
    return response


@never_cache
def session(request: HttpRequest) -> JsonResponse:
    """Tell an open form whether it can still be posted: with which token, and to which workspace."""
    if not request.user.is_authenticated:
        return JsonResponse({})
    workspaces = list(request.user.memberships.order_by("workspace").values_list("workspace", flat=True))
    chosen = request.session.get(SESSION_KEY)
    workspace = chosen if chosen in workspaces else next(iter(workspaces), None)
    return JsonResponse({"token": get_token(request), "workspace": workspace})


@admin_view
def workspace_settings(request: Request) -> HttpResponse:
    with lock_for_saving(request):
        workspace = Workspace.objects.get(pk=request.workspace.pk)
        form = WorkspaceForm(request.POST if request.method == "POST" else None, instance=workspace)
        if form.is_valid():
            form.save()
            form.note_changes(request.user.email)
            messages.success(request, "The settings are saved.")
            return redirect("settings")
    stored_webhook = Webhook.objects.filter(workspace=workspace).first()
    context = {
        "form": form,
        "email_route": email_route(workspace),
        "admins": workspace.admin_addresses(),
        "webhook": stored_webhook,
        "webhook_form": WebhookForm(None, keeps_secret=stored_webhook is not None),
        "alerts": [(alert, outbox.can_be_retried(alert)) for alert in workspace.alerts.all()[:_ALERTS_SHOWN]],
    }
    return render(request, "workspaces/settings.html", context)


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=2000, validators=[URLValidator(["https", "http"])])
    secret = forms.CharField(
        label="Signing secret",
        min_length=16,
        help_text="At least 16 characters. Give the same one to the receiver.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def __init__(self, posted: QueryDict | None, keeps_secret: bool) -> None:
        super().__init__(posted)
        if keeps_secret:
            self.fields["secret"].required = False
            self.fields["secret"].help_text = "A secret is saved. Leave this empty to keep it."


@require_POST
@admin_view
def webhook(request: Request) -> HttpResponse:
    form = WebhookForm(request.POST, keeps_secret=Webhook.objects.filter(workspace=request.workspace).exists())
    if "remove" in request.POST:
        remove_webhook(request.workspace, request.user.email)
    elif form.is_valid():
        set_webhook(request.workspace, actor=request.user.email, **form.cleaned_data)
        messages.success(request, "The webhook is saved.")
        outbox.send_waiting_now(request.workspace, "webhook")
    else:
        raise UserError("A webhook needs an http(s) address, and a secret of at least 16 characters.")
    return redirect("settings")


@require_POST
@admin_view
def alerts(request: Request) -> HttpResponse:
    """Send a test over the channel in `test`, or try the alert in `retry` again."""
    number = request.POST.get("retry", "")[:18]
    if "test" in request.POST:
        outbox.send_test(request.workspace, request.POST["test"], request.user.email, reverse("settings"))
        messages.success(request, "The test is sent.")
    elif number.isdecimal() and (alert := request.workspace.alerts.filter(pk=int(number)).first()):
        outbox.retry_alert(alert)
        messages.success(request, "The alert is sent.")
    else:
        raise UserError("That alert has expired.")
    return redirect("settings")
