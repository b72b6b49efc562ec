"""Whether the scheduler and the workers are alive, and whether their queues move."""

from datetime import timedelta

from django.utils import timezone

from core.models.jobs import Heartbeat

# Each pool of workers, with the queue on which the scheduler pings it.
POOLS = {"workers": "imports", "senders": "sends"}
# The worker for transactional messages is one of the senders, and can hang by itself.
PINGED = POOLS | {"transactional": "transactional"}
# The name of the heartbeat by which an import worker says that a job has waited too long.
STUCK = "stuck"
_SILENT_FOR_TOO_LONG = timedelta(minutes=2)
# A worker that is stuck says so again at every tick.
_STUCK_FOR = timedelta(seconds=45)


def beat(name: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(name, timezone.now())], update_conflicts=True, unique_fields=["name"], update_fields=["time"]
    )


def is_time_for(chore: str, interval: timedelta) -> bool:
    if Heartbeat.objects.filter(name=chore, time__gt=timezone.now() - interval).exists():
        return False
    beat(chore)
    return True


def alive() -> dict[str, bool]:
    since = timezone.now() - _SILENT_FOR_TOO_LONG
    heard = set(Heartbeat.objects.filter(time__gt=since).values_list("name", flat=True))
    return {part: part in heard for part in ("scheduler", *POOLS)}


def hold_up() -> str:
    """Say which queue is stuck although its workers are alive, or return "". Every workspace reads this."""
    now, heard = timezone.now(), dict(Heartbeat.objects.values_list("name", "time"))
    if STUCK in heard and now - heard[STUCK] < _STUCK_FOR:
        return (
            "Imports have been waiting too long for their turn, behind large imports or slow servers. "
            "Cancel a run that does not get on, or tell whoever runs Headwater."
        )
    bulk, transactional = heard.get("senders"), heard.get("transactional")
    if bulk and transactional and bulk - transactional > _SILENT_FOR_TOO_LONG:
        return "Transactional messages are held up: their worker has not answered for more than two minutes."
    return ""
