import logging

from celery import shared_task
from django.apps import apps

from datasources.jobs import health, lifecycle, starting

logger = logging.getLogger(__name__)


@shared_task(name="datasources.perform")
def perform(model_name: str, pk: int) -> None:
    jobs = apps.get_model("datasources", model_name).objects.filter(pk=pk)
    if job := jobs.first():
        starting.perform(job)
        logger.info("%s of source %s: %s", job, job.source_id, jobs.values_list("status", flat=True).first())


@shared_task(name="datasources.ping")
def ping() -> None:
    health.beat("workers")
    lifecycle.tidy_up_after_crashes()
