"""Decides which of the import worker's jobs start, and which compute.

Many may wait on a network at once, since that costs little. Only as many compute as there are places.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True, order=True)
class Urgency:
    """What a class of jobs may take. Each has processes of its own, so slow jobs of one class starve no other."""

    rank: int
    # One of them starts only while fewer of them than this have a process and no place.
    processes: int
    # It leaves this many of the database's spare connections to more urgent jobs.
    leaves_connections: int
    # If one has waited for longer, the queue is stuck.
    patience_seconds: int

    @property
    def at_one_server(self) -> int:
        """Once this many have a process, the rest are kept for servers that none of them is waiting on."""
        return self.processes // 2


URGENT = Urgency(0, processes=6, leaves_connections=0, patience_seconds=120)
AWAITED = Urgency(1, processes=6, leaves_connections=4, patience_seconds=300)
ROUTINE = Urgency(2, processes=8, leaves_connections=8, patience_seconds=900)
# A job that has not asked for a place within this time is taken to be waiting on a network.
_PROMPT_SECONDS = 1
# The second holds the job's lock.
_CONNECTIONS_PER_JOB = 2


class State(Enum):
    QUEUED = auto()
    WITHOUT_PLACE = auto()
    WANTS_PLACE = auto()
    COMPUTING = auto()


@dataclass(eq=False)
class Entry:
    """One job in the line-up. Times are on the clock of `time.monotonic`."""

    key: str
    is_awaited: bool
    server: str
    # When it came into its present state.
    since: float
    state: State = State.QUEUED

    def enter(self, state: State, now: float) -> None:
        self.state, self.since = state, now


class Lineup:
    def __init__(self, places: int) -> None:
        self._places = places
        self.entries: list[Entry] = []
        # The keys of the jobs that go before all others. A job can become one of them while it waits.
        self.urgent: Collection[str] = ()
        self.spare_connections = math.inf

    def _urgency(self, entry: Entry) -> Urgency:
        return URGENT if entry.key in self.urgent else AWAITED if entry.is_awaited else ROUTINE

    def _in(self, *states: State) -> list[Entry]:
        """Return the most urgent first, and among equals those that have waited longest."""
        found = (entry for entry in self.entries if entry.state in states)
        return sorted(found, key=lambda entry: (self._urgency(entry).rank, entry.since))

    @property
    def waiting(self) -> list[Entry]:
        return self._in(State.QUEUED, State.WANTS_PLACE)

    def grant_places(self, now: float) -> Iterator[Entry]:
        """Yield the jobs that may now compute."""
        for entry in self._in(State.WANTS_PLACE)[: self._places - len(self._in(State.COMPUTING))]:
            entry.enter(State.COMPUTING, now)
            yield entry

    def start_jobs(self, now: float) -> Iterator[Entry]:
        """Yield the jobs that may now have a process."""
        started = self._in(State.WITHOUT_PLACE, State.WANTS_PLACE, State.COMPUTING)
        for entry in self._in(State.QUEUED):
            if self._may_start(entry, started, now):
                entry.enter(State.WITHOUT_PLACE, now)
                started.append(entry)
                self.spare_connections -= _CONNECTIONS_PER_JOB
                yield entry

    def _may_start(self, entry: Entry, started: list[Entry], now: float) -> bool:
        urgency = self._urgency(entry)
        # A job's next step follows when the process of its last has ended.
        if any(one.key == entry.key for one in started):
            return False
        alike = [one for one in started if self._urgency(one) == urgency and one.state is not State.COMPUTING]
        if len(alike) >= urgency.processes:
            return False
        awaited_servers = {one.server for one in alike if one.server and one.state is State.WITHOUT_PLACE}
        if entry.server in awaited_servers and len(alike) >= urgency.at_one_server:
            return False
        # One job may always run, so that a small database slows the imports and does not stop them.
        if started and self._lacks_connections(entry):
            return False
        # Fetching far ahead of the computing would only fill the disk with input that grows old.
        ahead = [one for one in started if self._urgency(one) <= urgency and _is_about_to_compute(one, now)]
        return len(ahead) < self._places

    def _lacks_connections(self, entry: Entry) -> bool:
        return self.spare_connections - _CONNECTIONS_PER_JOB < self._urgency(entry).leaves_connections

    @property
    def is_short_of_connections(self) -> bool:
        return any(map(self._lacks_connections, self._in(State.QUEUED)))

    def overdue(self, now: float) -> list[Entry]:
        return [entry for entry in self.waiting if now - entry.since > self._urgency(entry).patience_seconds]


def _is_about_to_compute(entry: Entry, now: float) -> bool:
    is_new = entry.state is State.WITHOUT_PLACE and now - entry.since < _PROMPT_SECONDS
    return is_new or entry.state is State.WANTS_PLACE
