"""The opt-outs among staged rows. Those of rejected and duplicate records count too."""

from datasources.targets import Import
from recipients.importing.derived import OPT_OUT


class StagedOptOuts:
    def __init__(self, run: Import) -> None:
        self.scratch = run.scratch
        self.scratch.values |= {"origin": f"source:{run.source_id}", "origin_name": run.config["name"]}

    def find_new(self) -> int:
        """Fills `newly_out` with the addresses that were not opted out before."""
        return self.scratch.fill(
            "newly_out",
            f"""SELECT DISTINCT s.email FROM staged s WHERE s.{OPT_OUT} = 1 AND s.email IS NOT NULL AND NOT EXISTS (
                    SELECT 1 FROM recipients_optout o WHERE o.workspace_id = %(workspace)s AND o.email = s.email)""",
            email="text",
        )

    def record(self) -> None:
        self.scratch.execute(
            f"""INSERT INTO recipients_optout (workspace_id, email, origin, origin_name, run_id, time)
                SELECT %(workspace)s, email, %(origin)s, %(origin_name)s, %(run)s, %(now)s
                FROM staged WHERE {OPT_OUT} = 1 AND email IS NOT NULL
                ON CONFLICT (workspace_id, email, origin) DO NOTHING"""
        )
