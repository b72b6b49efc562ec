"""Sends a send's messages for a while: writes letters ahead, lets each go out, and records what became of it."""

import math
import time
from collections.abc import Callable, Iterator

from django.db import Error, transaction

from delivery.campaigns.renderer import Renderer
from delivery.models import Outcome, Send, SendStatus
from delivery.sending import queue
from delivery.sending.accounts import Account
from delivery.sending.halting import alert_once
from delivery.sending.letters import LetterWriter, Prepared
from delivery.sending.pace import Pace
from delivery.sending.pool import Pool, Report, Request
from delivery.sending.queue import Result, Waiting
from delivery.sending.refusals import Cause, Step, Verdict
from delivery.sending.smtp import Letter
from delivery.sending.streak import Streak
from recipients import choices
from recipients.models import OptOutKind
from workspaces.actors import Actor, ActorKind

_READ_AT_ONCE = 100
# A connection has a letter on its way, one announced behind it, and one ready.
_LETTERS_PER_CONNECTION = 3
_MOST_BYTES_AHEAD = 20_000_000
# Connections that wait for an answer are kept waiting this long at most for further letters to be written.
_WRITING_SECONDS = 0.05
# Outcomes wait for the next request this long, and in this number, at most.
_UNRECORDED_SECONDS, _MOST_UNRECORDED = 0.02, 20
_CLOSING_SECONDS = 1


class Delivery:
    """Only the calling thread uses the database. What stops the send early is left in `streak`."""

    def __init__(self, send: Send, renderer: Renderer, account: Account | None) -> None:
        self.streak = Streak(send)
        self._send, self._writer = send, LetterWriter(send, renderer, account)
        # Without an account, messages go to the outbox and need neither.
        self._pool = Pool(account) if account else None
        self._pace = Pace(account) if account else None
        self._most_connections = self.streak.connections_allowed(account.connections) if account else 1
        if self._pace and self._pace.rate:
            self._most_connections = min(self._most_connections, math.ceil(self._pace.rate))
        self._unwritten: Iterator[Prepared] = iter(())
        # The messages whose letters the pool has, with their sizes, and those of them that are marked as in flight.
        self._out: dict[int, tuple[Waiting, int]] = {}
        self._claimed: set[int] = set()
        self._unrecorded: list[Result] = []
        self._has_progressed = self._is_stopping = self._was_turned_away = False

    def work(self, should_stop: Callable[[], bool]) -> None:
        try:
            while self._take_round(should_stop):
                pass
        except Error:
            # Whatever is in flight cannot be recorded, and the next step finds it unknown.
            self._close_pool()
            raise
        except BaseException:
            self._finish()
            raise
        self._finish()

    def _close_pool(self) -> list[Report]:
        return self._pool.close(_CLOSING_SECONDS) if self._pool else []

    def _finish(self) -> None:
        for report in self._close_pool():
            self._note_report(report)
        self._clear([])
        queue.give_up_on_claimed(self._send)
        self.streak.save()

    def _take_round(self, should_stop: Callable[[], bool]) -> bool:
        """Take in all that has happened since the last round, and say whether there is more to do."""
        is_writing = not self._is_stopping and self._write_ahead()
        if not (is_writing or self._out or self._unrecorded):
            return False
        requests, has_reports = [], False
        for one in self._news(is_writing):
            if isinstance(one, Request):
                requests.append(one)
            else:
                self._note_report(one)
                has_reports = True
        # Every step gets a message further, however slow that is.
        self._is_stopping |= self.streak.is_broken or (self._has_progressed and should_stop())
        # A connection that has just reported is about to ask, and one commit then serves for both.
        if requests or not has_reports or not self._out or len(self._unrecorded) >= _MOST_UNRECORDED:
            self._answer(requests)
        if self._pool and self._is_stopping:
            for pk in self._pool.recall():
                del self._out[pk]
        return True

    def _news(self, is_writing: bool) -> Iterator[Request | Report]:
        if not self._pool or not self._out:
            return iter(())
        return self._pool.news(0 if is_writing else _UNRECORDED_SECONDS if self._unrecorded else None)

    def _has_room(self) -> bool:
        is_few = len(self._out) < _LETTERS_PER_CONNECTION * self._most_connections
        return is_few and sum(size for _, size in self._out.values()) < _MOST_BYTES_AHEAD

    def _next_prepared(self) -> Prepared | None:
        if prepared := next(self._unwritten, None):
            return prepared
        in_hand = [*self._out, *(result.message.pk for result in self._unrecorded)]
        if messages := queue.next_waiting(self._send, _READ_AT_ONCE, in_hand, last=self.streak.doubted):
            self._unwritten = self._writer.write(messages)
        return next(self._unwritten, None)

    def _write_ahead(self) -> bool:
        """Keep the pool supplied, and say whether this broke off with room for more."""
        until = time.monotonic() + _WRITING_SECONDS
        while self._has_room() and not self.streak.is_broken and (prepared := self._next_prepared()):
            message, result, ran_away = prepared
            if isinstance(result, Letter):
                self._out[message.pk] = message, len(result.text)
                self._hand_to_pool(result)
            elif result is not None:
                self._note(message, result, ran_away)
            if time.monotonic() > until:
                return True
        return self.streak.is_broken

    def _hand_to_pool(self, letter: Letter) -> None:
        assert self._pool
        self._pool.add(letter)
        self._grow()

    def _grow(self) -> None:
        """One connection goes first, so that a server that takes nothing is not asked ten times."""
        if self._pool and self._out and not self._was_turned_away and not self._is_stopping:
            useful = min(self._most_connections, len(self._out) // 2) if self.streak.has_sent else 1
            self._pool.grow_to(max(1, useful))

    def _note_report(self, report: Report) -> None:
        assert self._pool
        (message, _), verdict = self._out.pop(report.pk), report.verdict
        if verdict.cause == Cause.NO_SUCH_MAILBOX:
            bounce = Actor(ActorKind.PROVIDER, "No such mailbox")
            choice = choices.Choice(True, [message.addressee.email], None, bounce, OptOutKind.BOUNCED)
            choices.record(self._send.campaign.workspace, choice)
        if verdict.outcome == Outcome.QUEUED and verdict.cause:
            self._was_turned_away = True
            self._is_stopping |= not self._pool.size
            if self._pool.size and (verdict.cause == Cause.BUSY or verdict.step == Step.CONNECT):
                self.streak.use_fewer_connections(self._pool.size)
                verdict = Verdict(Outcome.QUEUED)
        self._note(message, verdict)
        self._grow()

    def _note(self, message: Waiting, verdict: Verdict, ran_away: bool = False) -> None:
        verdict = self.streak.note(message, verdict, ran_away, self._pool.size if self._pool else 1)
        self._unrecorded.append(Result(message, verdict, message.pk in self._claimed))
        self._claimed.discard(message.pk)
        is_late = verdict.outcome == Outcome.DEFERRED and message.attempts + 1 == queue.LATE_AFTER_ATTEMPTS
        if is_late and self._send.config["transactional"]:
            alert_once(self._send, "waiting", "has a message that keeps being put off", verdict.detail)
        self._has_progressed = True

    def _answer(self, requests: list[Request]) -> None:
        if self._pace and self._pace.rate and requests:
            self._clear([])
            for request in requests:
                if not self._is_stopping:
                    self._pace.wait_for_turn()
                self._clear([request])
        else:
            self._clear(requests)

    def _clear(self, requests: list[Request]) -> None:
        """Record the outcomes so far and mark the requested messages as in flight, in one commit, and let those go."""
        if not requests and not self._unrecorded:
            return
        with transaction.atomic():
            queue.record(self._unrecorded)
            self._is_stopping |= queue.status_of(self._send) != SendStatus.SENDING
            cleared = set() if self._is_stopping else queue.claim(self._send, self._unchanged(requests))
        self._unrecorded = []
        self._claimed |= cleared
        for request in requests:
            request.reply.put(request.pk in cleared)

    def _unchanged(self, requests: list[Request]) -> list[Waiting]:
        """A message whose recipient has changed or objected since its letter was written is judged anew."""
        present = queue.look_at(self._send, [request.pk for request in requests])
        objections = self._writer.objections(present)
        return [one for one in present if one == self._out[one.pk][0] and one.pk not in objections]
