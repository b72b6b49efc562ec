"""The scheduler's tick."""

from datetime import timedelta

from celery import shared_task
from celery.signals import beat_init
from django.conf import settings
from django.utils import timezone

from core.alerts import outbox
from core.jobs import health, runner
from core.tasks import ping
from datasources import scheduling as sources
from delivery import unused_pictures
from delivery.feedback import pausing, soft_bounces
from delivery.public import mailing as sign_ups
from delivery.sending import tick as campaigns
from destinations import scheduling as destinations
from recipients.bulk import running as bulk_actions
from recipients.growth import note_list_sizes
from recipients.quality import checking as quality_checks
from recipients.scrubbing import was_rewritten_lately
from recipients.store import log
from recipients.tasks import note_segment_sizes, rewrite_after_erasures
from workspaces.locking import fold_every_inbox


@shared_task(name="headwater.tick")
def tick() -> None:
    health.beat("scheduler")
    for pool, queue in health.PINGED.items():
        # A ping waits behind one step of every bulk send. Among transactional ones, so long a wait is itself a fault.
        ping.apply_async([pool], queue=queue, expires=600 if pool in health.POOLS else 60)
    fold_every_inbox()
    pausing.pause_harmful_sends()
    runner.end_dead_jobs()
    campaigns.tick()
    sign_ups.tick()
    sources.tick()
    destinations.tick()
    runner.requeue_lost_jobs()
    outbox.deliver_due_alerts()
    if health.is_time_for("segment sizes", timedelta(minutes=5)):
        note_segment_sizes.apply_async(queue="imports", expires=300)
    # A rewriting that a restart or a full disk has cut short is tried again within the hour.
    if health.is_time_for("scrubbing", timedelta(hours=1)) and not was_rewritten_lately():
        rewrite_after_erasures.apply_async(queue="imports")
    if health.is_time_for("list sizes", timedelta(minutes=30)):
        note_list_sizes()
        campaigns.delete_expired()
        soft_bounces.delete_expired()
        unused_pictures.delete_expired()
        outbox.delete_expired_alerts()
        limit = timezone.now() - timedelta(days=settings.HISTORY_DAYS)
        for history in (log, bulk_actions, quality_checks):
            history.delete_expired(limit)


@beat_init.connect
def tick_at_once(**_: object) -> None:
    """Without this, the pages would say for the first ten seconds that nothing is alive."""
    tick.apply_async(queue="tick", expires=60)
