"""How many random stories a test plays. Each is several imports, so `make test` plays few and `make faults` more."""

import math
import os

from tests.settings import ON_POSTGRESQL


def stories(usual):
    """They take longer on PostgreSQL, whose round only has to show that it agrees with SQLite."""
    return math.ceil(usual * float(os.environ.get("STORY_FACTOR", 0.5 if ON_POSTGRESQL else 1)))
