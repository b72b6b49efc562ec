"""Message templates. Nothing here knows Django: it all runs in a process of its own, or only parses."""
