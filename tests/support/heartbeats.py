"""Stands in for the scheduler and the workers, which tests in one process do not start."""

from core.jobs import health


def everything_answers():
    for name in ("scheduler", *health.PINGED):
        health.beat(name)
