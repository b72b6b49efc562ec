from datetime import timedelta

from celery import shared_task

from datasources import tasks as import_tasks
from datasources.jobs import health
from datasources.jobs.tick import tick as tick_sources
from recipients.growth import note_list_sizes


@shared_task(name="headwater.tick")
def tick() -> None:
    health.beat("scheduler")
    import_tasks.ping.apply_async(expires=60)
    tick_sources()
    if health.is_time_for("list sizes", timedelta(minutes=30)):
        note_list_sizes()
