"""Renders a campaign's messages in a process of their own, and answers that process's look-ups."""

import os
import pickle
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

import msgspec

from core.errors import UserError
from core.setting import Config
from core.templatetags.interface import web_url
from datasources.formats.helper_processes import start_helper
from datasources.models import Source
from delivery.brand.footer import footer_words
from delivery.brand.languages import LANGUAGES, language_for
from delivery.brand.settings import brand_of
from delivery.campaigns.content import Item
from delivery.campaigns.names import Names, computed_fields_shown
from delivery.declarations import utm_parameters
from delivery.pictures import UPLOADED, public_address
from delivery.templating.errors import TemplateFault
from products.cards import Card, Cards
from products.lookups import Catalogue
from recipients.fields import readable_fields
from recipients.models import Event
from recipients.rules.computed import ComputedFields
from recipients.rules.selecting import Selection
from workspaces.models import Workspace

# The process stops itself much sooner. This is for look-ups that are slow, and a machine that is overloaded.
_PATIENCE_SECONDS = 60
_START = "from delivery.templating.process import serve; serve()"
# A message's `subject`, `html` and `text`. One that must not be sent has the reason under `skipped`.
Content = dict[str, str]


class RenderError(UserError):
    def __init__(self, message: str, ran_away: bool = False) -> None:
        super().__init__(message)
        self.ran_away = ran_away


@dataclass
class Addressee:
    email: str
    recipient_id: int | None = None
    stored: Mapping[str, Any] = field(default_factory=dict)
    # From a delivery feed.
    item: Mapping[str, Any] = field(default_factory=dict)
    # Whether they are in each segment that the templates name.
    segments: Mapping[str, bool] = field(default_factory=dict)

    @property
    def fields(self) -> dict[str, Any]:
        return {**self.stored, **self.item.get("recipient", {})}

    @property
    def name(self) -> str:
        return " ".join(filter(None, map(self.fields.get, ("first_name", "last_name"))))


def _for_templates(card: Card) -> dict[str, Any]:
    """A feed's addresses become links and pictures only if they are those of the web."""
    url, image_url = (text.strip().replace(" ", "%20") for text in (card.url, card.image_url))
    image_url = public_address(image_url) if image_url.startswith(UPLOADED) else web_url(image_url)
    return card._asdict() | {"url": web_url(url), "image_url": image_url}


class Renderer:
    def __init__(
        self, workspace: Workspace, config: Config, names: Names, items_of: Callable[[Source], list[Item]]
    ) -> None:
        self._config, self._zone = config, ZoneInfo(config["timezone"] or workspace.timezone)
        fields = readable_fields(workspace).values()
        self._dated = {one.name: one.type for one in fields if one.type in ("date", "datetime")}
        self._computed = ComputedFields(workspace, computed_fields_shown(workspace, names))
        self._catalogues = {table.pk: Catalogue(table) for table in names.products.values()}
        self._cards = {table.pk: Cards(table) for table in names.products.values()}
        self._segments = {name: Selection(workspace, [{"segment": name}], few=True).people for name in names.segments}
        self._names, self._language = names, brand_of(workspace).language
        items = {source: items_of(source) for source in names.content}
        setup = {
            "templates": names.templates,
            "zone": self._zone,
            "utm": utm_parameters(config),
            "footers": {code: footer_words(code) for code in LANGUAGES},
            "tables": {name: table.pk for name, table in names.products.items()},
            "data": {name: [one.record(self._zone) for one in items[source]] for name, source in names.data.items()},
            "new": {
                name: [one.record(self._zone) for one in items[source] if one.is_new]
                for name, source in names.new.items()
            },
        }
        self._setup = pickle.dumps(setup)
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _start(self) -> None:
        environment = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
        self._process = start_helper(_START, stderr=subprocess.DEVNULL, env=environment)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._selector = selectors.PollSelector()
        self._selector.register(self._output, selectors.EVENT_READ)
        self._input.write(self._setup)

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.__exit__(None, None, None)
            self._process = None

    def _tell(self, message: Any) -> None:
        with suppress(BrokenPipeError):
            if self._process is None:
                self._start()
            self._input.write(pickle.dumps(message))
            self._input.flush()

    def _values(self, addressee: Addressee) -> dict[str, Any]:
        values = addressee.fields | {"email": addressee.email}
        for name in self._dated.keys() & values.keys():
            with suppress(ValueError, TypeError, OverflowError):
                if self._dated[name] == "date":
                    values[name] = date.fromisoformat(values[name])
                else:
                    values[name] = datetime.fromisoformat(values[name]).astimezone(self._zone)
        return values | {"full_name": addressee.name}

    def _look_up(self, question: dict[str, Any], addressee: Addressee) -> Any:
        if "cards" in question:
            return {card.id: _for_templates(card) for card in self._cards[question["table"]].with_ids(question["keys"])}
        if "rule" in question:
            return [card.id for card in self._cards[question.pop("table")].by_rule(**question)]
        if "table" in question:
            return self._catalogues[question.pop("table")].rows(**question)
        events = Event.objects.filter(recipient=addressee.recipient_id or 0).order_by("-time", "-pk")
        named = events.filter(name=question["events"].replace("\0", "")) if question["events"] else events
        return [
            {**properties, "name": name, "time": moment.astimezone(self._zone), "properties": properties}
            for name, moment, properties in named.values_list("name", "time", "properties")[: question["limit"]]
        ]

    def _submit(self, addressee: Addressee, unsubscribe_url: str, upcoming: Sequence[Addressee] = ()) -> None:
        self._tell(
            {
                "recipient": self._values(addressee),
                "segments": addressee.segments,
                "language": language_for(addressee.fields.get("language"), self._language),
                "content": addressee.item.get("content"),
                "subject": addressee.item.get("subject", ""),
                "message_data": addressee.item.get("message_data", ""),
                "unsubscribe_url": unsubscribe_url,
                "needs_link": not self._config["transactional"],
                "upcoming": [one.fields for one in upcoming],
            }
        )

    def _error(self, answer: dict[str, Any]) -> RenderError:
        if "part" not in answer:
            return RenderError(answer["fault"])
        fault = TemplateFault(answer["fault"], answer["line"])
        return RenderError(self._names.located(fault, answer["part"]), answer["ran_away"])

    def _completed(self, addressees: Sequence[Addressee]) -> Iterator[Addressee]:
        """Add what is worked out for many people in one query: computed fields and segments."""
        ids = {one.recipient_id or 0 for one in addressees}
        computed = self._computed.values_of(ids)
        members = {
            name: set(people.filter(pk__in=ids).values_list("pk", flat=True)) for name, people in self._segments.items()
        }
        for one in addressees:
            segments = {name: one.recipient_id in found for name, found in members.items()}
            yield replace(one, stored={**one.stored, **computed[one.recipient_id or 0]}, segments=segments)

    def _collect(self, addressee: Addressee) -> Content | RenderError:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (left := deadline - time.monotonic()) > 0 and self._selector.select(left):
            if not (line := self._output.readline()).endswith(b"\n"):
                break
            answer = msgspec.json.decode(line)
            if "question" not in answer:
                return self._error(answer) if "fault" in answer else answer["message"]
            try:
                self._tell(("", pickle.dumps(self._look_up(answer["question"], addressee))))
            except UserError as refusal:
                self._tell((str(refusal), b""))
        self._stop()
        return RenderError("The template took too much time or memory, and was stopped.", ran_away=True)

    def render_each(self, jobs: Sequence[tuple[Addressee, str]]) -> Iterator[Content | RenderError]:
        """Render for each addressee and unsubscribe link, one message ahead of the caller.

        After stopping early, the caller must not use this renderer again.
        """
        jobs = list(zip(self._completed([one for one, _ in jobs]), (link for _, link in jobs), strict=True))
        if jobs:
            self._submit(*jobs[0], upcoming=[addressee for addressee, _ in jobs[1:]])
        for number, (addressee, _) in enumerate(jobs, 1):
            result = self._collect(addressee)
            if number < len(jobs):
                self._submit(*jobs[number])
            yield result

    def render(self, addressee: Addressee, unsubscribe_url: str) -> Content:
        [result] = self.render_each([(addressee, unsubscribe_url)])
        if isinstance(result, RenderError):
            raise result
        return result
