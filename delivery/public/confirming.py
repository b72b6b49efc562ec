"""What a confirmation link does. It works once, for a limited time, and not after a later no."""

from enum import StrEnum

import msgspec
from django.db.models import F, Q
from django.utils import timezone

from core import inbox
from core.models import InboxEntry
from delivery.public.forms import config_of
from delivery.public.subscriptions import Subscription, subscriptions_of
from delivery.public_models import SignUp, SignUpForm, SignUpStatus
from recipients import choices, opt_outs, own_choices
from recipients.aliases import main_addresses
from recipients.erasures import Erasures
from recipients.lists import create_list, list_named
from recipients.models import SUBSCRIBED, Kind, LogEntry, OptOutKind, RecipientList, Standing
from workspaces.locking import fold_inbox
from workspaces.models import Credential, Workspace

KIND = "confirmation"


class State(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    # The person has said no since they signed up.
    OVERTAKEN = "overtaken"
    # The address has bounced, complained or been erased.
    BARRED = "barred"


def sign_up_of(form: SignUpForm, secret: str) -> SignUp | None:
    unexpired = form.sign_ups.filter(created_at__gt=timezone.now() - SignUp.LIFETIME)
    return unexpired.filter(digest=Credential.digest_of(secret)).first()


def answers_of(sign_up: SignUp) -> own_choices.Answers:
    return msgspec.convert(sign_up.answers, own_choices.Answers)


def chosen_in(sign_up: SignUp) -> list[Subscription]:
    keys = answers_of(sign_up).subscriptions
    return [one for one in subscriptions_of(sign_up.form.workspace) if one.key in keys]


def present_address(sign_up: SignUp) -> str:
    """Return the address that signed up or, if that is an earlier one, the one that its person has now."""
    return main_addresses(sign_up.form.workspace, [sign_up.email]).get(sign_up.email, sign_up.email)


def _stored_state(sign_up: SignUp) -> State:
    workspace, email, since = sign_up.form.workspace, sign_up.email, sign_up.created_at
    kinds = opt_outs.stored_kinds(workspace, email)
    if kinds - {OptOutKind.UNSUBSCRIBED} or email in Erasures(workspace):
        return State.BARRED
    topics = [SUBSCRIBED, *(one.field.name for one in chosen_in(sign_up))]
    theirs = Q(email__in={email, present_address(sign_up)})
    left = LogEntry.objects.filter(theirs, kind=Kind.OPTED_OUT, write__workspace=workspace, write__time__gt=since)
    withdrew = workspace.consents.filter(theirs, topic__in=topics, standing=Standing.WITHDRAWN, time__gt=since)
    if (kinds and left.exists()) or withdrew.exists():
        return State.OVERTAKEN
    return State.CONFIRMED if sign_up.status == SignUpStatus.CONFIRMED else State.OPEN


def state_of(sign_up: SignUp) -> State:
    """Whatever is still in the inbox came after the sign-up, and is read first so that it cannot be missed."""
    workspace, present = sign_up.form.workspace, present_address(sign_up)
    waiting = choices.waiting_choices(workspace)
    own, persons = (waiting.get(email, choices.Waiting()).kind for email in (sign_up.email, present))
    opt_out = own or ("" if persons == OptOutKind.BOUNCED else persons)
    has_left = any(present in own_choices.waiting_leavers(workspace, one.field.name) for one in chosen_in(sign_up))
    is_confirmed = any(entry.content["id"] == sign_up.pk for entry in inbox.waiting(workspace.pk, KIND))
    sign_up.status = SignUp.objects.filter(pk=sign_up.pk).values_list("status", flat=True).first() or sign_up.status
    state = _stored_state(sign_up)
    if state == State.BARRED or opt_out not in ("", OptOutKind.UNSUBSCRIBED):
        return State.BARRED
    if opt_out or has_left:
        return State.OVERTAKEN
    return State.CONFIRMED if is_confirmed and state == State.OPEN else state


def confirm(sign_up: SignUp, wording: str) -> None:
    """`wording` is what stood above the button that the person has pressed."""
    titles = ", ".join(one.title for one in chosen_in(sign_up))
    proof = f"Confirmed by mail, from the form “{sign_up.form}”: “{wording}”" + (titles and f" Chose: {titles}.")
    inbox.append(sign_up.form.workspace_id, KIND, {"id": sign_up.pk, "proof": proof})
    fold_inbox(sign_up.form.workspace, wait=False)


def _list_of(sign_up: SignUp) -> RecipientList:
    """Return the list that the form had at the time or, if that has been deleted, the one that it has now."""
    workspace, name = sign_up.form.workspace, config_of(sign_up.form).list
    earlier = workspace.lists.filter(pk=sign_up.list_id or 0).first()
    return earlier or list_named(workspace, name) or create_list(workspace, name)


def fold(workspace: Workspace, entry: InboxEntry) -> None:
    sign_up = SignUp.objects.filter(pk=entry.content["id"]).first()
    if sign_up is None or _stored_state(sign_up) != State.OPEN:
        return
    own_choices.sign_up(_list_of(sign_up), sign_up.email, answers_of(sign_up), entry.content["proof"], entry.time)
    SignUp.objects.filter(pk=sign_up.pk).update(status=SignUpStatus.CONFIRMED, detail="", due_at=None, answers={})
    SignUpForm.objects.filter(pk=sign_up.form_id).update(confirmed=F("confirmed") + 1)
