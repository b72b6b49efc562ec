"""The pages on which a visitor signs up and confirms."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.template.loader import render_to_string
from django.utils import translation

from delivery.brand.settings import Brand, brand_of
from delivery.public import confirming, forms, requesting
from delivery.public.confirming import State
from delivery.public.fields import askable_fields, asked_fields, label_of
from delivery.public.mailing import own_language
from delivery.public_models import SignUp, SignUpForm
from delivery.unsubscribing import Links
from delivery.web.public_inputs import SignUpInputs, options_of
from delivery.web.public_pages import Visit, public_view
from workspaces.accounts import client_address

# People do not see this input, and robots fill in every one.
_TRAP = "homepage"


def _form_with(key: str) -> SignUpForm | None:
    return SignUpForm.objects.select_related("workspace").filter(key=key).first()


def _form_context(form: SignUpForm, brand: Brand, posted: QueryDict | None, id_prefix: str = "id") -> dict[str, Any]:
    config = forms.config_of(form)
    fields = asked_fields(form.workspace, config.fields)
    inputs = SignUpInputs(posted, fields, config.required, forms.offered_by(form), id_prefix)
    return {"config": config, "inputs": inputs, "wording": forms.consent_wording(config.wording, brand), "trap": _TRAP}


def html_to_embed(form: SignUpForm, brand: Brand) -> str:
    """Return the form as plain HTML in the brand's language. Its ids differ from those of any other form."""
    with translation.override(brand.language):
        context = _form_context(form, brand, None, f"sign-up-{form.pk}") | {"action": form.public_url}
        html = render_to_string("delivery/public/form.html", context)
    return "\n".join(filter(None, map(str.strip, html.splitlines())))


@public_view
def sign_up(request: HttpRequest, key: str) -> HttpResponse:
    if not (form := _form_with(key)):
        return Visit(request).page("no_form", 404)
    visit, is_posted = Visit(request, brand_of(form.workspace)), request.method == "POST"
    with visit.speaking():
        context = _form_context(form, visit.brand, request.POST if is_posted else None)
        inputs = context["inputs"]
        is_valid = inputs.is_valid()
    if forms.obstacles_to_mail(form.workspace, visit.brand):
        return visit.page("sign_up", 503 if is_posted else 200, cannot_mail=True, **context)
    if not is_valid:
        return visit.page("sign_up", **context)
    email, client = inputs.cleaned_data["email"], client_address(request)
    if requesting.is_over_a_limit(form.workspace, client):
        return visit.page("sign_up", 429, must_wait=True, **context)
    if not request.POST.get(_TRAP):
        requesting.request_sign_up(form, email, inputs.answers(), visit.language, client)
    return visit.page("requested", email=email, key=key)


def _typed(sign_up: SignUp) -> list[tuple[str, str]]:
    """Anyone may have typed these, so the owner of the address sees them before they count."""
    fields, texts = askable_fields(sign_up.form.workspace), confirming.answers_of(sign_up).texts
    return [(label_of(one), options_of(one).get(texts[key], texts[key])) for key, one in fields.items() if key in texts]


@public_view
def sign_up_confirm(request: HttpRequest, key: str, secret: str) -> HttpResponse:
    """Mail scanners follow links, so only a POST confirms."""
    if not (form := _form_with(key)):
        return Visit(request).page("no_form", 404)
    brand = brand_of(form.workspace)
    if not (found := confirming.sign_up_of(form, secret)):
        return Visit(request, brand).page("confirmation", 404, state="expired", key=key)
    visit, state = Visit(request, brand, own_language(found)), confirming.state_of(found)
    with visit.speaking():
        wording, typed = forms.consent_wording(found.wording, brand), _typed(found)
    if state == State.OPEN and request.method != "POST":
        shown = {"typed": typed, "chosen": confirming.chosen_in(found), "config": forms.config_of(form)}
        return visit.page("confirmation", 200, state=state, email=found.email, wording=wording, **shown)
    if state == State.OPEN:
        confirming.confirm(found, wording)
        state = confirming.state_of(found)
    preferences_url = Links(form.workspace).to(found.email, None) if state == State.CONFIRMED else ""
    shown = {"preferences_url": preferences_url, "is_alias": confirming.present_address(found) != found.email}
    return visit.page("confirmation", 200, state=state, email=found.email, key=key, **shown)
