"""Random imports and edits, against a plain in-memory statement of the rules."""

import json
import uuid

from hypothesis import given, settings
from hypothesis import strategies as st

from recipients import lists
from recipients.fields import save_field
from tests.support.shop import ANN, BO, CY, Shop, counts

BAD = "not valid"
VALUES = {
    "city": ["Brno", "Žďár", 'a"\\b'],
    "bonus_points": [1, 2.5, BAD],
    "subscribed": [True, False, BAD],
    "top_brands": [["a"], ["a", "b"], [1], [True]],
    "extra": [{"a": 1, "b": {"c": None}}, {"a": 1}, {"a": True}, BAD],
}
RECORDS = st.fixed_dictionaries(
    {
        "email": st.sampled_from([ANN, BO, CY, ANN, "", BAD]),
        "subscribed": st.sampled_from([None, None, True, False, BAD]),
    },
    optional={name: st.sampled_from([None, *values]) for name, values in VALUES.items() if name != "subscribed"}
    | {"unsubscribed": st.sampled_from([False, False, True])},
)
IMPORTS = st.tuples(
    st.sampled_from("AB"), st.sampled_from(["own", "own", "clear", "keep"]), st.lists(RECORDS, max_size=5)
)
EDITS = st.tuples(st.just("hand"), st.sampled_from([ANN, BO]), st.sampled_from(["Brno", "Praha", None]))


class Model:
    def __init__(self):
        self.people, self.members, self.opted_out, self.gave = {}, {"A": set(), "B": set()}, set(), set()

    def write(self, email, name, value):
        fields = self.people[email]
        if repr(fields.get(name)) == repr(value):
            return False
        fields[name] = value
        self.people[email] = {name: value for name, value in fields.items() if value is not None}
        self.gave -= {(source, email, name) for source in "AB"}
        return True

    def run(self, source, empty, records):
        tally = dict.fromkeys(
            ["created", "updated", "unchanged", "duplicates", "skipped", "rejected", "invalid_values"], 0
        )
        merged, leaving = {}, set()
        for record in records:
            email = record["email"]
            if record.get("unsubscribed") and email not in ("", BAD):
                leaving.add(email)
            if not email or BAD in (email, record["subscribed"]):
                tally["rejected" if email else "skipped"] += 1
                continue
            tally["duplicates"] += email in merged
            tally["invalid_values"] += sum(value == BAD for value in record.values())
            row = merged.setdefault(email, {})
            for name in VALUES.keys() & record.keys():
                if record[name] != BAD and (record[name] is not None or name not in row):
                    row[name] = record[name]
        if tally["rejected"] and not merged:
            return None
        for email, row in merged.items():
            self.people.setdefault(email, {})
            changed = email in leaving - self.opted_out
            for name, value in row.items():
                clears = name != "subscribed" and (
                    empty == "clear" or (empty == "own" and (source, email, name) in self.gave)
                )
                if value is not None or clears:
                    changed |= self.write(email, name, value)
                (self.gave.discard if value is None else self.gave.add)((source, email, name))
            tally["created" if email not in self.members[source] else "updated" if changed else "unchanged"] += 1
            self.members[source].add(email)
        self.opted_out |= leaving
        return {name: count for name, count in tally.items() if count}


def spelled(people):
    """Tells true from 1, which == does not."""
    return json.dumps(people, sort_keys=True)


@settings(max_examples=60)
@given(st.lists(IMPORTS | EDITS, min_size=2, max_size=7))
def test_the_merge_does_what_the_rules_say(shop, steps):
    shop, model = Shop(uuid.uuid4().hex), Model()
    save_field(shop.workspace, "extra", "json", "test")
    for source, *step in steps:
        if source == "hand":
            email, city = step
            if email in model.people:
                lists.edit_recipient(shop.recipient(email), email, {"city": city})
                model.write(email, "city", city)
            continue
        empty, records = step
        records = [{"unsubscribed": None} | record for record in records]
        run = shop.run(
            records, source, empty=empty, mapping={name: name for name in ("email", "unsubscribed", *VALUES)}
        )
        assert (counts(run) if run.status == "succeeded" else None) == model.run(source, empty, records)
        assert spelled(dict(shop.workspace.recipients.values_list("email", "fields"))) == spelled(model.people)
        assert set(shop.opted_out()) == model.opted_out
        assert (set(shop.people(source)) if shop.list(source) else set()) == model.members[source]
