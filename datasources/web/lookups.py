"""Finds objects within the request's workspace. Those of any other answer 404."""

from django.shortcuts import get_object_or_404

from datasources.inputs import store_upload
from datasources.models import Run, Source, Upload
from workspaces.scoping import Request


def source_of(request: Request, pk: int) -> Source:
    return get_object_or_404(request.workspace.sources, pk=pk)


def run_of(request: Request, pk: int) -> Run:
    return get_object_or_404(Run.objects.select_related("source"), source__workspace=request.workspace, pk=pk)


def posted_upload(request: Request, source: Source, is_whole: bool = True) -> Upload | None:
    file = request.FILES.get("file")
    return None if file is None else store_upload(source, file, is_whole)
