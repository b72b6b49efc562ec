"""The API's routes for connections."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status

from datasources.connections import saving
from datasources.models import Connection
from headwater.api.base import Call, Id, Page, Paging, Settings, deleting
from workspaces.references import uses_of

router = Router(tags=["Connections"])


class ConnectionOut(Schema):
    id: int
    name: str
    kind: str
    settings: dict[str, Any]
    used_by: list[str]


def _out(connection: Connection) -> dict[str, Any]:
    used_by = [use.name for use in uses_of(saving.thing_of(connection))]
    return vars(connection) | {"settings": saving.definition_of(connection), "used_by": used_by}


def _connection(request: Call, connection_id: int) -> Connection:
    return get_object_or_404(request.workspace.connections, pk=connection_id)


@router.get("/connections", response=Page[ConnectionOut])
def list_connections(request: Call, paging: Query[Paging]) -> Any:
    return paging.of(request.workspace.connections.all(), _out)


@router.post("/connections", response={201: ConnectionOut})
def add_connection(request: Call, settings: Settings) -> Any:
    """The body is a connection's entry of the configuration file, as JSON. Secrets are never given back."""
    saving.save_connection(connection := Connection(workspace=request.workspace), settings, request.actor)
    return Status(201, _out(connection))


@router.get("/connections/{connection_id}", response=ConnectionOut)
def get_connection(request: Call, connection_id: Id) -> Any:
    return _out(_connection(request, connection_id))


@router.patch("/connections/{connection_id}", response=ConnectionOut)
def change_connection(request: Call, connection_id: Id, settings: Settings) -> Any:
    """Changes the settings that the body names. What uses the connection follows a new name or address."""
    saving.save_connection(connection := _connection(request, connection_id), settings, request.actor)
    return _out(connection)


@router.delete("/connections/{connection_id}", response={204: None})
def delete_connection(request: Call, connection_id: Id) -> Any:
    """It is refused while something uses the connection."""
    with deleting(request, "connection", request.workspace.connections, connection_id, True) as connection:
        saving.delete_connection(connection, request.actor)
    return Status(204, None)
