"""The API's routes for sources."""

from datetime import datetime
from functools import partial
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, File, Query, Router, Schema, Status, UploadedFile

from core.errors import UserError
from datasources.inputs import store_upload
from datasources.jobs.starting import start_run
from datasources.models import Source, Trigger
from datasources.sources import saving
from datasources.sources.host_keys import expected_fingerprint
from headwater.api.base import Call, Id, Page, Paging, Settings, TokenAuth, deleting, require
from headwater.api.runs import RunOut, run_out
from workspaces.models import Role

router = Router(tags=["Sources"])


class SourceOut(Schema):
    id: int
    name: str
    settings: dict[str, Any]
    last_success_at: datetime | None
    next_run_at: datetime | None
    fingerprint: str = Field(description="Of the host key or certificate that the server must show, if it is pinned")
    new_fingerprint: str = Field(description="Of another that it has shown. Set `host_key` or `certificate` to accept.")


def _out(request: Call, source: Source) -> dict[str, Any]:
    return vars(source) | {
        "settings": saving.definition_of(source, shows_path=request.auth.role >= Role.EDITOR),
        "fingerprint": expected_fingerprint(source.config, source),
        "new_fingerprint": source.new_host_key,
    }


def _source(request: Call, source_id: int) -> Source:
    return get_object_or_404(request.workspace.sources, pk=source_id)


@router.get("/sources", response=Page[SourceOut])
def list_sources(request: Call, paging: Query[Paging]) -> Any:
    return paging.of(request.workspace.sources.all(), partial(_out, request))


@router.post("/sources", response={201: SourceOut})
def add_source(request: Call, settings: Settings) -> Any:
    """The body is a source's entry of the configuration file, as JSON. Secrets are never given back."""
    saving.save_source(source := Source(workspace=request.workspace), settings, request.actor)
    return Status(201, _out(request, source))


@router.get("/sources/{source_id}", response=SourceOut)
def get_source(request: Call, source_id: Id) -> Any:
    return _out(request, _source(request, source_id))


@router.patch("/sources/{source_id}", response=SourceOut)
def change_source(request: Call, source_id: Id, settings: Settings) -> Any:
    """Changes the settings that the body names. Null returns one to its default."""
    saving.save_source(source := _source(request, source_id), settings, request.actor)
    return _out(request, source)


@router.delete("/sources/{source_id}", response={204: None})
def delete_source(request: Call, source_id: Id, confirm: bool = False) -> Any:
    """What it imported stays. If a campaign reads its items, that takes `confirm`."""
    with deleting(request, "source", request.workspace.sources, source_id, confirm) as source:
        saving.delete_source(source, request.actor)
    return Status(204, None)


@router.post("/sources/{source_id}/runs", response={202: RunOut}, auth=TokenAuth(Role.VIEWER))
def run_source(request: Call, source_id: Id, dry_run: bool = False, everything: bool = False) -> Any:
    """Starts a run, or joins the one that is under way. A viewer's token can start a dry run.

    With `everything`, a source that asks only for what changed reads all records.
    """
    require(request.auth, Role.VIEWER if dry_run else Role.EDITOR)
    source = _source(request, source_id)
    if request.read(3) not in (b"", b"{}"):
        raise UserError("This takes no body. To import a file, post it to the source's `files`.")
    run = start_run(source, request.actor, trigger=Trigger.API, is_preview=dry_run, reads_everything=everything)
    return Status(202, run_out(run))


@router.post("/sources/{source_id}/files", response={202: RunOut})
def push_file(request: Call, source_id: Id, file: File[UploadedFile], dry_run: bool = False) -> Any:
    """Starts a run on the file. It is refused while the source is busy."""
    source = _source(request, source_id)
    run = start_run(source, request.actor, store_upload(source, file), trigger=Trigger.API, is_preview=dry_run)
    return Status(202, run_out(run))
