"""The opt-outs among staged rows. Those of rejected and duplicate records count too."""

from datasources.targets import Diff, Import
from recipients.importing.derived import OPT_OUT


class StagedOptOuts:
    def __init__(self, run: Import) -> None:
        self.scratch = run.scratch
        self._has_any = run.config["target"] == "unsubscribes" or any(
            entry.field.name in ("status", "unsubscribed") for entry in run.entries
        )
        self.scratch.values |= {"origin": f"source:{run.source_id}", "origin_name": run.config["name"]}

    def find_new(self) -> int:
        """Fills `newly_out` with the addresses that were not opted out before."""
        if not self._has_any:
            self.scratch.create("newly_out", email="text")
            return 0
        return self.scratch.fill(
            "newly_out",
            f"""SELECT DISTINCT s.email FROM staged s WHERE s.{OPT_OUT} = 1 AND s.email IS NOT NULL AND NOT EXISTS (
                    SELECT 1 FROM recipients_optout o WHERE o.workspace_id = %(workspace)s AND o.email = s.email)""",
            email="text",
        )

    def describe(self, diff: Diff, among: str) -> None:
        """After `find_new`. `among` is SQL that starts with FROM, for the recipients `r` that the guard weighs."""
        scratch = self.scratch
        diff.changes.add_examples(scratch, "opted out", "SELECT email FROM newly_out")
        if diff.changes.examples["opted out"]:
            diff.opted_out = scratch.number(f"SELECT count(*) {among} AND r.email IN (SELECT email FROM newly_out)")
            diff.opted_out_among = scratch.number(f"SELECT count(*) {among}")
        diff.writes_more |= bool(
            self._has_any
            and scratch.first(
                f"""SELECT 1 FROM staged s WHERE s.{OPT_OUT} = 1 AND s.email IS NOT NULL AND NOT EXISTS (
                        SELECT 1 FROM recipients_optout o
                        WHERE o.workspace_id = %(workspace)s AND o.email = s.email AND o.origin = %(origin)s)""",
                1,
            )
        )

    def record(self) -> None:
        if not self._has_any:
            return
        self.scratch.execute(
            f"""INSERT INTO recipients_optout (workspace_id, email, origin, origin_name, run_id, time)
                SELECT %(workspace)s, email, %(origin)s, %(origin_name)s, %(run)s, %(now)s
                FROM staged WHERE {OPT_OUT} = 1 AND email IS NOT NULL
                ON CONFLICT (workspace_id, email, origin) DO NOTHING"""
        )
