"""The page behind a message's unsubscribe link. The link is all the proof that it asks for."""

from django.http import HttpRequest, HttpResponse

from delivery.brand.settings import brand_of
from delivery.public.preferences import preferences_of
from delivery.unsubscribing import Subscriber, subscriber_of
from delivery.web.public_inputs import PreferenceInputs
from delivery.web.public_pages import Visit, public_view
from recipients import own_choices


@public_view
def unsubscribe_link(request: HttpRequest, workspace_id: int, token: str) -> HttpResponse:
    """Mail scanners follow links, so only a POST changes anything. RFC 8058 forbids answering it with a redirect.

    Any POST that is not from one of the page's other two buttons leaves everything, as a mail program's does.
    """
    subscriber = subscriber_of(workspace_id, token)
    if subscriber is None:
        return Visit(request).page("preferences", 404, state="broken")
    if "save" in request.POST and not subscriber.is_out:
        return _save(request, subscriber)
    if "subscribe" in request.POST and subscriber.can_come_back:
        subscriber.subscribe_again()
        return _page(request, subscriber, "back")
    if request.method == "POST" and not request.POST.keys() & {"save", "subscribe"}:
        subscriber.opt_out()
    is_refused = "subscribe" in request.POST and not subscriber.has_moved
    return _page(request, subscriber, "out" if subscriber.is_out or is_refused else "in")


def _visit(request: HttpRequest, subscriber: Subscriber) -> Visit:
    person = subscriber.person()
    return Visit(request, brand_of(subscriber.workspace), person and person.fields.get("language"))


def _page(request: HttpRequest, subscriber: Subscriber, state: str) -> HttpResponse:
    visit = _visit(request, subscriber)
    with visit.speaking():
        inputs = None if state == "out" else PreferenceInputs(None, preferences_of(subscriber))
    return visit.page("preferences", state=state, subscriber=subscriber, email=subscriber.email, inputs=inputs)


def _save(request: HttpRequest, subscriber: Subscriber) -> HttpResponse:
    visit = _visit(request, subscriber)
    with visit.speaking():
        inputs = PreferenceInputs(request.POST, preferences_of(subscriber))
        if not inputs.is_valid():
            return visit.page("preferences", state="in", subscriber=subscriber, email=subscriber.email, inputs=inputs)
    if not (person := subscriber.person()):
        return _page(request, subscriber, "in")
    if inputs.has_changed():
        answers = inputs.answers()
        own_choices.record(person, answers.only_noes() if subscriber.has_moved else answers)
    return _page(request, subscriber, "saved")


@public_view
def unsubscribe_sample(request: HttpRequest) -> HttpResponse:
    return Visit(request).page("preferences", state="sample")
