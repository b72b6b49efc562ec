"""What the API's routes share: tokens, roles and cursors."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Field, Schema
from ninja.security import HttpBearer

from core.errors import UserError
from workspaces.actors import Actor, ActorKind
from workspaces.locking import writing_to
from workspaces.models import Role, Token, Workspace
from workspaces.reads import note_use
from workspaces.references import Thing, check_deletable

Item = TypeVar("Item")
_LARGEST_ID = 2**63 - 1
Id = Annotated[int, Field(ge=0, le=_LARGEST_ID)]
# A body that is an entry of the configuration file, which the code that saves it checks.
Settings = Annotated[dict[str, Any], Body(...)]


class Call(HttpRequest):
    auth: Token
    workspace: Workspace
    actor: str


class TokenAuth(HttpBearer):
    """Without a `role`, reading needs a viewer and everything else an editor."""

    def __init__(self, role: Role | None = None) -> None:
        super().__init__()
        self._role = role

    def authenticate(self, request: Any, token: str) -> Token | None:
        found = Token.objects.select_related("workspace").filter(digest=Token.digest_of(token)).first()
        if found:
            note_use(found, token)
            require(found, self._role or (Role.VIEWER if request.method == "GET" else Role.EDITOR))
            request.workspace, request.actor = found.workspace, f"the API token “{found}”"
        return found


def require(token: Token, role: Role) -> None:
    if token.role < role:
        raise PermissionDenied


def actor_of(request: Call) -> Actor:
    return Actor(ActorKind.TOKEN, request.actor, request.auth.pk, is_admin=request.auth.role >= Role.ADMIN)


def status_among(model: Any) -> Any:
    """Describe a member that has one of the model's statuses."""
    statuses = [str(status) for status, _ in model._meta.get_field("status").choices]
    return Field(description=f"One of `{'`, `'.join(statuses)}`", examples=statuses[:1])


class Renaming(Schema):
    model_config = {"extra": "forbid"}
    name: str = Field("", max_length=200)


@contextmanager
def deleting(request: Call, kind: str, siblings: Any, pk: int, is_confirmed: bool) -> Iterator[Any]:
    """Give the object under the workspace's lock, unless deleting it would break something unasked."""
    with writing_to(request.workspace):
        one = get_object_or_404(siblings, pk=pk)
        check_deletable(Thing(request.workspace, kind, one.name), is_confirmed)
        yield one


class Page(Schema, Generic[Item]):
    items: list[Item]
    next: str | None


class Paging(Schema):
    cursor: str = Field("", description="The `next` of the page before")
    limit: int = Field(100, ge=1, le=1000)

    def after(self, kind: Any) -> Any:
        """The key of the last item of the page before, or None."""
        try:
            key = msgspec.json.decode(base64.urlsafe_b64decode(self.cursor), type=kind) if self.cursor else None
            if "\0" in key if isinstance(key, str) else abs(key or 0) > _LARGEST_ID:
                raise ValueError
        except (ValueError, msgspec.DecodeError):
            raise UserError("The cursor is not one that this list gave.") from None
        return key

    def page(self, rows: Sequence[Any], key_of: Callable[[Any], Any], shown: Callable[[Any], Any]) -> dict[str, Any]:
        """`rows` has one more than the limit if there is another page."""
        last = msgspec.json.encode(key_of(rows[self.limit - 1])) if rows[self.limit :] else None
        return {"items": list(map(shown, rows[: self.limit])), "next": last and base64.urlsafe_b64encode(last).decode()}

    def of(self, rows: QuerySet[Any], shown: Callable[[Any], Any], order: str = "pk") -> dict[str, Any]:
        name = order.removeprefix("-")
        if (after := self.after(int if name == "pk" else str)) is not None:
            rows = rows.filter(**{f"{name}__{'gt' if name == order else 'lt'}": after})
        return self.page(list(rows.order_by(order)[: self.limit + 1]), lambda row: getattr(row, name), shown)
