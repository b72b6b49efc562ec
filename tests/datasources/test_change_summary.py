"""The summary of a run's changes, which the preview and the guards read."""

import random

from datasources.staging import summary


def test_a_move_that_begins_late_among_many_chance_ones_is_found_with_its_examples(monkeypatch):
    monkeypatch.setattr(summary, "_MOST_MOVES_EXEMPLIFIED", 100)
    chance, changes = random.Random(1), summary.ChangeSummary()
    for row in range(60):
        was, now = ({f"c{number}": chance.randrange(40) for number in range(60)} for _ in range(2))
        if row >= 30:
            was["city"], now["city"] = f"Town {row}", None
            was["zip"], now["zip"] = None, f"Town {row}"
        changes.add(f"row {row}", was, now)
    assert changes.moves()[0] == (("city", "zip"), 30, 30)
    assert all(changes.examples[summary.moved_topic(*pair)] for pair, _, _ in changes.moves())
    assert len(changes.examples[summary.moved_topic("city", "zip")]) == summary.EXAMPLES
    assert sum(topic.startswith("moved") for topic in changes.examples) <= 100
