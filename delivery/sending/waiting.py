"""Takes a send to its end in the calling process, with or without workers beside it."""

import time
from collections.abc import Callable

from django.utils import timezone

from datasources.jobs.lifecycle import active_job
from datasources.jobs.starting import see_through
from datasources.models import Run
from delivery.models import Campaign, Send, SendStatus
from delivery.sending import controls
from delivery.sending.stepping import Next, step

_POLL_SECONDS = 0.2


def send_now(campaign: Campaign, actor: str, on_start: Callable[[Send], None] = lambda send: None) -> Send:
    """Resumes the campaign's send if it has one that is paused, or whose process has died."""
    if (earlier := controls.open_send(campaign)) and not earlier.is_open:
        see_to_its_end(earlier)
    send = controls.begin(campaign, actor)
    if send.status == SendStatus.PAUSED:
        controls.resume(send, actor)
    on_start(send)
    try:
        see_to_its_end(send)
    except KeyboardInterrupt:
        # Else a scheduler would carry on with it.
        controls.pause(send, actor)
        raise
    return send


def see_to_its_end(send: Send) -> None:
    following: Next | None = None
    while send.is_moving:
        if following is None or following.at <= timezone.now() or not send.is_open:
            following = step(send)
        for source in following.waits_for if following else ():
            if run := active_job(Run, source):
                see_through(run, None)
        send.refresh_from_db()
        if send.is_moving and (following is None or following.at > timezone.now()):
            time.sleep(_POLL_SECONDS)
