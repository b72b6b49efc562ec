"""Takes a send one step on. Workers and the `send` command both do that until it has ended."""

import logging
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from django.db import Error, transaction
from django.db.models import Min, Q
from django.utils import timezone

from core.errors import UserError
from core.jobs import runner
from core.jobs.kinds import Caller, JobKind, Next
from core.models.jobs import Job
from core.process_locks import ProcessLock
from delivery.models import WORKING, Outcome, Send, SendStatus
from delivery.sending import preparing, queue, refreshing
from delivery.sending.accounts import account_for
from delivery.sending.delivering import Delivery
from delivery.sending.halting import alert_about, halt, pause_with_alert
from delivery.sending.settling import ending_of, settle
from delivery.sending.streak import Rest

logger = logging.getLogger(__name__)
_SLICE_SECONDS = 15
# A transactional send that a slow server has kept this far past its slice leaves the worker to the others for a while.
_OVERRUN_SECONDS = 15
_GIVING_WAY = timedelta(seconds=10)


class SendKind(JobKind[Send]):
    """A send goes in short steps. If its process dies, whoever takes the next step carries on."""

    pool = "senders"
    unfinished = Q(finished_at=None)
    wants_a_worker = unfinished & ~Q(status=SendStatus.PAUSED)

    def queue_of(self, job: Send) -> str:
        return "transactional" if job.config["transactional"] else "sends"

    def urgently_needs(self) -> Iterator[Job]:
        for send in Send.objects.filter(self.unfinished, status=SendStatus.REFRESHING):
            if send.config["transactional"]:
                yield from refreshing.runs_awaited(send)

    def step(self, job: Send, lock: ProcessLock, caller: Caller) -> Next | None:
        if not job.row().filter(self.unfinished).exists():
            return None
        job.refresh_from_db()
        queue.give_up_on_claimed(job)
        following = _work(job, caller.should_stop) if job.status in WORKING else None
        job.refresh_from_db()
        if not job.is_open:
            settle(job)
            lock.discard()
        return (following or Next()) if job.status in WORKING else None


def _work(send: Send, should_stop: Callable[[], bool]) -> Next | None:
    try:
        preparing.check_installation(send.campaign.workspace, send.config["transactional"])
        return _refresh(send) if send.status == SendStatus.REFRESHING else _deliver(send, should_stop)
    except UserError as error:
        halt(send, str(error))
    except Error:
        # The database may be back soon. Whoever looks at the send next carries on.
        raise
    except Exception:
        logger.exception("%s failed unexpectedly", send)
        halt(send, "Something unexpected went wrong. The server's log has the details.")
    return None


def _refresh(send: Send) -> Next:
    refresh = refreshing.advance(send)
    if refresh.troubles and send.config["on_stale"] == "stop":
        raise UserError(" ".join(["Nothing was sent.", *refresh.troubles]))
    if not refresh.waits_for:
        preparing.prepare(send, [f"{trouble} Its last good data was used." for trouble in refresh.troubles])
    return Next(waits_for=[run for source in refresh.waits_for if (run := runner.under_way(source.run_set))])


def _deliver(send: Send, should_stop: Callable[[], bool]) -> Next | None:
    until = time.monotonic() + _SLICE_SECONDS
    account = account_for(send.campaign.workspace, send.config["transactional"])
    sending = send.row().filter(status=SendStatus.SENDING)
    if send.waits_until:
        sending.update(waits_until=None, message="")
    with preparing.renderer_of(send) as renderer:
        delivery = Delivery(send, renderer, account)
        delivery.work(lambda: should_stop() or time.monotonic() > until)
    if delivery.streak.reason_to_pause:
        pause_with_alert(send, delivery.streak.reason_to_pause)
        return None
    if delivery.streak.rest:
        return _rest(send, delivery.streak.rest)
    gives_way = send.config["transactional"] and time.monotonic() > until + _OVERRUN_SECONDS
    earliest = timezone.now() + (_GIVING_WAY if gives_way else timedelta())
    if send.messages.filter(status=Outcome.QUEUED).exists():
        return Next(earliest)
    if retry_at := send.messages.filter(status=Outcome.DEFERRED).aggregate(first=Min("time"))["first"]:
        return Next(max(retry_at, earliest))
    sending.update(status=ending_of(send))
    return Next()


def _rest(send: Send, rest: Rest) -> Next:
    until = timezone.now() + rest.length
    with transaction.atomic():
        is_resting = send.row().filter(status=SendStatus.SENDING).update(waits_until=until, message=rest.reason)
        if is_resting and rest.deserves_alert:
            message = f"{rest.reason.rstrip('.')}. The send keeps trying, and carries on by itself."
            alert_about(send, "waiting", "is waiting for the mail server", message)
    return Next(until)
