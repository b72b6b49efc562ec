"""Watches for one fault that would use up the whole audience, message by message."""

from collections import Counter

from delivery.models import Campaign, Outcome, Send
from delivery.sending.queue import Result
from workspaces.errors import UserError

_MOST_IN_A_ROW = {"mishaps": 3, "failures": 20, "deferrals": 50}


class Throttled(Exception):
    """The server defers everything, and is left in peace for a while."""


class Streak:
    """It is stored with the send, since one slow message can take up a worker's whole turn."""

    def __init__(self, send: Send) -> None:
        self._send, self._counts, self._has_sent = send, Counter[str](send.streak), False

    def note(self, email: str, result: Result, ran_away: bool) -> None:
        """A UserError pauses the send."""
        if result.outcome in (Outcome.SENT, Outcome.OUTBOX):
            self._counts.clear()
            self._has_sent = True
        elif result.outcome == Outcome.DEFERRED:
            if self._is_full("deferrals"):
                del self._counts["deferrals"]
                raise Throttled
        elif result.outcome == Outcome.UNKNOWN or ran_away:
            self._count("mishaps", result)
        elif not self._is_known_to_fail(email):
            self._count("failures", result)

    def _is_known_to_fail(self, email: str) -> bool:
        """Or the same bad addresses would pause every send of a recurring campaign."""
        send = self._send
        failed = send.campaign.messages.filter(email=email, status=Outcome.FAILED).exclude(send=send)
        return failed.exists() or send.campaign.workspace.opt_outs.filter(email=email, origin="bounce").exists()

    def _is_full(self, kind: str) -> bool:
        self._counts[kind] += 1
        return self._counts[kind] >= _MOST_IN_A_ROW[kind]

    def _count(self, kind: str, result: Result) -> None:
        if self._is_full(kind):
            raise UserError(f"{_MOST_IN_A_ROW[kind]} messages in a row went wrong. The last one: {result.detail}")

    def save(self) -> None:
        if self._counts != Counter(self._send.streak):
            self._send.row().update(streak=dict(self._counts))
        if self._has_sent:
            Campaign.objects.filter(pk=self._send.campaign_id).exclude(alerted="").update(alerted="")
