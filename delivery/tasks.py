import logging
import time

from celery import shared_task
from celery.worker import state
from django.utils import timezone

from datasources.jobs import health
from delivery.models import Send
from delivery.sending import controls, stepping

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.3


@shared_task(name="delivery.step")
def step(pk: int, turn: int) -> None:
    """One short slice. The worker is free in between, also for the refresh that the send waits for."""
    send = Send.objects.filter(pk=pk).first()
    if send is None:
        return
    following = stepping.step(send, should_stop=lambda: state.should_stop is not None)
    if following is None:
        if not send.is_moving:
            logger.info("%s of campaign %s: %s", send, send.campaign_id, send.status)
    elif following.at > timezone.now():
        send.row().update(due_at=following.at)
    # With a later task in the queue, a second chain of them would start here.
    elif send.turn == turn:
        time.sleep(_POLL_SECONDS * bool(following.waits_for))
        controls.nudge(send)


@shared_task(name="delivery.ping")
def ping() -> None:
    health.beat("senders")
