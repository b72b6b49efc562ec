"""The brand's settings. The page, the configuration file and the API all check and store them here."""

import re
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from core.setting import Config
from core.typed_settings import Settings, like, setting
from delivery.brand.colours import Palette, check_colour
from delivery.brand.languages import LANGUAGES
from delivery.declarations import SETTINGS, sender_of
from delivery.pictures import UPLOADED
from delivery.public_models import StoredBrand
from delivery.unused_pictures import keep_pictures, pictures_in
from workspaces.locking import writing_to
from workspaces.models import Activity, Workspace


def check_web_address(text: str) -> str:
    try:
        parts = urlsplit(text)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        is_whole = False
    if not is_whole or any(character in text for character in ' "<>\\'):
        raise ValueError("Write a whole web address, which starts with https://.")
    return text


def _check_logo(text: str) -> str:
    return text if re.fullmatch(rf"{UPLOADED}\w+\.\w+", text) else check_web_address(text)


class Brand(Settings):
    name: str = setting("Name", "As recipients know you.", max_length=100, placeholder="Leaf & Kettle")
    logo: str = setting(
        "Address of the logo", "Empty it to show the name instead.", placeholder="https://…", check=_check_logo
    )
    colour: str = setting("Main colour", "For buttons and links.", default="#0f766e", check=check_colour)
    background: str = setting("Background", "Around the message or page.", default="#f4f5f7", check=check_colour)
    address: str = setting(
        "Postal address", "Many countries' laws want it in marketing email.", kind="long_text", max_length=500
    )
    sender: str = like(
        SETTINGS["from"],
        label="Default sender",
        help="New campaigns start with it, and sign-ups are confirmed from it.",
    )
    language: str = setting(
        "Language",
        "For recipients whose own language is not known, or is none of these.",
        choices=LANGUAGES,
        default="en",
    )

    @property
    def shown_name(self) -> str:
        """It may be empty. The workspace's name never stands in, since members did not choose that for the public."""
        return self.name or sender_of(self.sender)[0]

    @property
    def address_line(self) -> str:
        return ", ".join(filter(None, (line.strip(" ,\t") for line in self.address.splitlines())))

    @property
    def palette(self) -> Palette:
        return Palette.of(self.colour, self.background)


def definition_of(workspace: Workspace) -> dict[str, Any]:
    """Return the settings that differ from their defaults."""
    stored = StoredBrand.objects.filter(workspace=workspace).values_list("settings", flat=True).first() or {}
    return {name: stored[name] for name in Brand.declarations if name in stored}


def brand_of(workspace: Workspace) -> Brand:
    return Brand.of(definition_of(workspace))


def save_brand(workspace: Workspace, definition: Config, actor: str) -> None:
    """Settings that the definition omits return to their defaults."""
    wanted = asdict(Brand.of(Brand.clean(definition, "The brand")))
    with writing_to(workspace):
        before = asdict(brand_of(workspace))
        if changed := [name for name, value in wanted.items() if value != before[name]]:
            settings = {one.name: wanted[one.name] for one in Brand if wanted[one.name] != one.default}
            StoredBrand.objects.update_or_create(workspace=workspace, defaults={"settings": settings})
            keep_pictures(pictures_in(wanted["logo"]))
            text = f"Changed {', '.join(changed)} of the brand."
            Activity.objects.create(workspace=workspace, actor=actor, text=text)
