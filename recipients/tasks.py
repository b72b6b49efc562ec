"""What the scheduler has a worker do for people."""

from celery import shared_task

from core.process_locks import ProcessLock
from recipients import scrubbing
from recipients.segments import sizes

# Jobs count their lock spaces from 1.
_LOCK_SPACE = 100


@shared_task(name="recipients.note_segment_sizes")
def note_segment_sizes() -> None:
    """Counting can take minutes, for which it occupies only one worker."""
    with ProcessLock(_LOCK_SPACE, 0) as is_free:
        if is_free:
            sizes.note_segment_sizes()


@shared_task(name="recipients.rewrite_after_erasures")
def rewrite_after_erasures() -> None:
    scrubbing.rewrite_after_erasures()
