"""How many more connections jobs may open before pages, unsubscribe links and sends would go without."""

import math

from django.db import connection

# These stay free for the web server, the senders, the scheduler and commands. A small server keeps a third free.
_KEPT_FREE = 24
# The server, the database and the role can each have a limit.
_LIMITS_AND_USE = """
    SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
        (SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL)
    UNION ALL
    SELECT datconnlimit, (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database())
    FROM pg_database WHERE datname = current_database() AND datconnlimit > 0
    UNION ALL
    SELECT rolconnlimit, (SELECT count(*) FROM pg_stat_activity WHERE usename = session_user)
    FROM pg_roles WHERE rolname = session_user AND rolconnlimit > 0
"""


def spare_connections() -> float:
    """Ask the server, since it alone knows what other workers and other applications have taken."""
    if connection.vendor != "postgresql":
        return math.inf
    with connection.cursor() as cursor:
        cursor.execute(_LIMITS_AND_USE)
        return min(limit - min(_KEPT_FREE, limit // 3) - used for limit, used in cursor.fetchall())
