"""Whether the scheduler and the workers are alive."""

from datetime import timedelta

from django.utils import timezone

from datasources.models import Analysis, Heartbeat, Run, Status

_SILENT_FOR_TOO_LONG = timedelta(minutes=2)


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
    recent = set(
        Heartbeat.objects.filter(time__gt=timezone.now() - _SILENT_FOR_TOO_LONG).values_list("name", flat=True)
    )
    # Workers that are all busy answer no ping. The scheduler ends the jobs of dead ones.
    busy = any(
        jobs.objects.filter(status=Status.RUNNING).exclude(trigger="command").exists() for jobs in (Run, Analysis)
    )
    return {
        "scheduler": "scheduler" in recent,
        "workers": "workers" in recent or (busy and "scheduler" in recent),
        "senders": "senders" in recent,
    }
