"""Random histories: a merge's undo restores everything, and fingerprints never change what aliases do."""

from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from datasources.models import FingerprintBlock
from delivery.models import Message
from recipients import editing, merging, opt_outs
from recipients.mailable import objections_to
from recipients.models import AddressRecord, Membership, Merge, OptOutKind, OwnValue, Supply
from tests.support.shop import ANN, BO, CY, EDITOR, Shop
from tests.support.stories import stories

ADDRESSES = (ANN, BO, CY)
MAPPING = {name: name for name in ("email", "city", "client_id", "subscribed")}
LENIENT = dict.fromkeys(("max_rejected", "max_opted_out", "max_removed", "max_cleared"), 100)
_names = count()

records = st.tuples(
    st.sampled_from(["", "Brno", "Wien"]), st.sampled_from(["", "1", "2"]), st.sampled_from(["", "yes", "no", "maybe"])
)
inputs = st.dictionaries(st.sampled_from(ADDRESSES), records, min_size=1)
imports = st.tuples(st.just("import"), st.sampled_from(["Shop", "ERP"]), inputs)
opting_out = st.tuples(st.just("opt out"), st.sampled_from(ADDRESSES), st.sampled_from(OptOutKind))
edits = st.tuples(st.just("edit"), st.sampled_from(ADDRESSES), st.sampled_from([{"zip": "602"}, {"subscribed": False}]))
orders = st.tuples(st.just("order"), st.sampled_from(ADDRESSES))
# Whose record changes to what, and whose is absent.
variations = st.tuples(st.sampled_from(ADDRESSES), records, st.sets(st.sampled_from(ADDRESSES), max_size=1))
pairs = st.permutations(ADDRESSES).map(lambda order: order[:2])


def take(shop, kind, *details):
    people = {one.email: one for one in shop.workspace.recipients.all()}
    if kind == "import":
        rows = "".join(f"{email},{','.join(cells)}\n" for email, cells in details[1].items())
        run = shop.run(f"email,city,client_id,subscribed\n{rows}", details[0], mapping=MAPPING, **LENIENT)
        return run.status, run.all_counts
    if kind == "opt out":
        opt_outs.opt_out(shop.workspace, details[0], EDITOR, details[1])
    elif kind == "order":
        shop.run(f"email,time\n{details[0]},2024-01-01\n", "Orders", target="events")
    elif kind == "edit" and details[0] in people:
        editing.edit_recipient(people[details[0]], None, details[1], EDITOR)
    elif kind == "merge" and people.keys() >= set(details[0]):
        merging.merge(*map(people.get, details[0]), EDITOR)
    elif kind == "undo" and (last := Merge.objects.filter(write__workspace=shop.workspace).order_by("pk").last()):
        merging.undo_merge(last, EDITOR)
    return None


def everything(shop):
    """All that is stored about people, but for the log, the time of the last change, and the ids of holds."""
    workspace = shop.workspace
    theirs = {"recipient__workspace": workspace}
    tables = {
        "people": workspace.recipients.values("id", "email", "fields", "created_at", "created_by_run"),
        "lists": workspace.lists.values(),
        "holds": workspace.holds.values("email", "topic", "source_id", "doubt", "time", "is_decided", "is_applied"),
        "messages": Message.objects.filter(campaign__workspace=workspace).values("id", "recipient_id", "status"),
        **{name: getattr(workspace, name).values() for name in ("aliases", "consents", "opt_outs", "events")},
        **{
            one.__name__: one.objects.filter(**theirs).values() for one in (Membership, Supply, AddressRecord, OwnValue)
        },
        "merges": Merge.objects.filter(**theirs).values("id", "recipient"),
    }
    return {name: sorted(str(sorted_keys(row)) for row in rows) for name, rows in tables.items()}


def sorted_keys(value):
    return {name: sorted_keys(value[name]) for name in sorted(value)} if isinstance(value, dict) else value


@settings(max_examples=stories(20))
@given(
    steps=st.lists(imports | imports | opting_out | edits | orders, min_size=2, max_size=5),
    order=st.permutations(ADDRESSES),
    taken=st.sets(st.sampled_from(["city", "zip"])),
    third=st.sampled_from(["apart", "merged before", "merged after"]),
)
def test_a_merge_and_its_undo_restore_everything(shop, steps, order, taken, third):
    shop = Shop(f"Shop {next(_names)}")
    shop.run("email\n" + "\n".join(ADDRESSES))
    for step in steps:
        take(shop, *step)
    kept, other, last = order
    if third == "merged before":
        take(shop, "merge", (other, last))
    before, objections = everything(shop), objections_to(shop.workspace, ADDRESSES)
    merged = merging.merge(shop.recipient(kept), shop.recipient(other), EDITOR, taken)
    refusals = {objections.get(email) for email in (kept, other)} - {None, "bounced", "no yes"}
    assert not refusals or kept in objections_to(shop.workspace, [kept])
    if third == "merged after":
        take(shop, "merge", (last, kept))
        take(shop, "undo")
    merging.undo_merge(merged, EDITOR)
    for name, rows in everything(shop).items():
        assert rows == before[name], name


@settings(max_examples=stories(6))
@given(first=inputs, pair=pairs, later=st.lists(variations, min_size=2, max_size=3))
def test_fingerprints_change_nothing_about_aliases(shop, first, pair, later):
    """Later inputs are mostly the first one again, of which records can be passed over."""
    whole = dict.fromkeys(ADDRESSES, ("Linz", "", "yes")) | first
    repeats = [
        {email: cells for email, cells in (whole | {changed: record}).items() if email not in absent}
        for changed, record, absent in later
    ]
    steps = [("import", "Shop", whole), ("merge", pair), ("import", "Shop", {pair[0]: whole[pair[0]]})]
    steps += [*(("import", "Shop", one) for one in repeats if one), ("undo",), ("import", "Shop", whole)]
    quick, thorough = (Shop(f"Shop {next(_names)}") for _ in range(2))
    for step in steps:
        FingerprintBlock.objects.filter(source__workspace=thorough.workspace).delete()
        results = [
            (
                take(one, *step),
                dict(one.workspace.recipients.values_list("email", "fields")),
                objections_to(one.workspace, ADDRESSES),
            )
            for one in (quick, thorough)
        ]
        assert results[0] == results[1]
