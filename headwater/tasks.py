from celery import shared_task

from datasources import tasks as import_tasks
from datasources.jobs import health
from datasources.jobs.tick import tick as tick_sources


@shared_task(name="headwater.tick")
def tick() -> None:
    health.beat("scheduler")
    tick_sources()
    import_tasks.ping.apply_async(expires=60)
