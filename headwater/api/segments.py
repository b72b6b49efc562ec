"""The API's routes for saved segments."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from core.waiting import step_aside
from headwater.api.base import Call, Id, Page, Paging, deleting
from headwater.api.people import RecipientOut, Strict, page_of_people
from recipients.models import Segment
from recipients.rules.wording import sentence
from recipients.segments import saving
from recipients.segments.finding import people_in, selection_of
from recipients.segments.sizes import count_people
from workspaces.locking import writing_to

router = Router(tags=["Segments"])
Where = Annotated[
    list[dict[str, Any]],
    Field(
        description="Conditions, as in the configuration file. All of them must hold.",
        examples=[[{"field": "country", "is": "in", "value": ["CZ", "SK"]}, {"event": "purchase", "within": 90}]],
    ),
]


class SegmentIn(Strict):
    name: str = Field(max_length=200, examples=["Recent buyers"])
    where: Where


class SegmentChange(Strict):
    name: str | None = Field(None, max_length=200)
    where: Where | None = None


class SegmentOut(Schema):
    id: int
    name: str
    where: Where
    sentence: str = Field(description="The rule in words")


class CountOut(Schema):
    size: int
    mailable: int = Field(description="Those whom a campaign would reach")
    unlisted: int = Field(description="Those whom it would leave out only for being on no list")


def _out(segment: Segment) -> dict[str, Any]:
    return {"id": segment.pk, "sentence": sentence(segment.where), **saving.definition_of(segment)}


def _segment(request: Call, segment_id: int) -> Segment:
    return get_object_or_404(request.workspace.segments, pk=segment_id)


@router.get("/segments", response=Page[SegmentOut])
def list_segments(request: Call, paging: Query[Paging]) -> Any:
    """The saved ones. An imported segment is a field of its people."""
    return paging.of(request.workspace.segments.all(), _out)


@router.post("/segments", response={201: SegmentOut})
def add_segment(request: Call, body: SegmentIn) -> Any:
    saving.save_segment(segment := Segment(workspace=request.workspace), body.model_dump(), request.actor)
    return Status(201, _out(segment))


@router.get("/segments/{segment_id}", response=SegmentOut)
def get_segment(request: Call, segment_id: Id) -> Any:
    return _out(_segment(request, segment_id))


@router.patch("/segments/{segment_id}", response=SegmentOut)
def change_segment(request: Call, segment_id: Id, body: SegmentChange) -> Any:
    """What the body leaves out stays. Whatever uses the segment follows a new name."""
    with writing_to(request.workspace):
        segment = _segment(request, segment_id)
        saving.save_segment(segment, saving.definition_of(segment) | body.model_dump(exclude_none=True), request.actor)
    return _out(segment)


@router.delete("/segments/{segment_id}", response={204: None})
def delete_segment(request: Call, segment_id: Id, confirm: bool = False) -> Any:
    """Its people stay. It is refused while another segment names it. If a campaign goes to it, that takes `confirm`."""
    with deleting(request, "segment", request.workspace.segments, segment_id, confirm) as segment:
        saving.delete_segment(segment, request.actor)
    return Status(204, None)


@router.get("/segments/{segment_id}/count", response=CountOut)
def count_segment(request: Call, segment_id: Id) -> Any:
    """How many people it has now, and how many of them can be mailed."""
    people = people_in(_segment(request, segment_id))
    step_aside()
    return count_people(request.workspace, people)._asdict()


@router.get("/segments/{segment_id}/recipients", response=Page[RecipientOut])
def list_segment_members(request: Call, segment_id: Id, paging: Query[Paging]) -> Any:
    """They come in the order of their addresses."""
    return page_of_people(request, paging, selection_of(_segment(request, segment_id), few=True).people)
