"""Cron lines: when they fire, and how to say them."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError


def check_schedule(line: str) -> str:
    line = " ".join(line.split())
    advice = "A schedule is a cron line of five parts (minute, hour, day, month, weekday), such as 0 3 * * *."
    if line.count(" ") != 4:
        raise ValueError(advice)
    try:
        next(CronSim(line, datetime.now(UTC)))
    except CronSimError as error:
        raise ValueError(f"{error}. {advice}") from None
    except StopIteration:
        raise ValueError("This schedule never fires.") from None
    return line


def next_times(line: str, zone: str, after: datetime, count: int = 1) -> list[datetime]:
    """In UTC. A time that daylight saving skips or repeats fires once."""
    times = (time.astimezone(UTC) for time in CronSim(line, after.astimezone(ZoneInfo(zone))))
    # In the hour that repeats, CronSim can offer that hour's first pass, which is over.
    return list(islice((time for time in times if time > after), count))


def in_words(line: str) -> str:
    return CronSim(line, datetime.now(UTC)).explain()
