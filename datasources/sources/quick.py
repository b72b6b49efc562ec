"""Quick uploads: `headwater load` and the upload buttons run through a source of the target's own."""

from datasources.models import Source
from datasources.setting import Config
from datasources.sources.saving import save_source, source_named
from workspaces.locking import writing_to
from workspaces.models import Workspace


def quick_source(workspace: Workspace, target: str, into: str, changes: Config, actor: str) -> Source:
    """It takes unrelated files, so a mapping saved for one of them must not hide another's opt-out column."""
    name = (f"Uploads to {into}" if into else f"Uploaded {target}")[:200]
    with writing_to(workspace):
        source = source_named(workspace, name) or Source(workspace=workspace)
        first = {} if source.pk else {"name": name} | ({"empty": "keep"} if into else {})
        save_source(source, {**first, "mapping": None, **changes, "target": target, "into": into}, actor)
    return source
