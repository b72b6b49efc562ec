"""The sample workspace. Its files go through the same pipeline as anyone's."""

import re
from itertools import cycle
from pathlib import Path

from django.core.files.base import ContentFile

from datasources.inputs import adopt_upload, store_upload
from datasources.jobs.starting import perform_now
from datasources.models import Analysis, Run, Trigger
from delivery.brand.settings import save_brand
from delivery.campaigns.saving import save_campaign
from delivery.models import Campaign
from delivery.pictures import store_picture
from delivery.unused_pictures import keep_pictures, pictures_in
from headwater.configuration import apply_configuration
from workspaces.accounts import workspace_named
from workspaces.models import Workspace

_FOLDER = Path(__file__).parent
_ACTOR = "sample data"
_IMPORTS = (
    ("CRM customers", "customers-monday.csv"),
    ("Newsletter sign-ups", "sign-ups.json"),
    ("Loyalty club", "loyalty-club.xml"),
    ("Bounces and complaints", "bounces.csv"),
    ("CRM customers", "customers-tuesday.csv"),
    ("Orders", "orders.csv"),
    ("Product feed", "products.xml"),
    ("Blog", "blog.xml"),
    # Typos, duplicates and mixed spellings, for the data quality page to find.
    ("Trade fair", "trade-fair.csv"),
    # Half of a feed, to show a run that is held.
    ("Loyalty club", "loyalty-club-cut.xml"),
)
_NEWSLETTER = {
    "name": "Tea letter",
    "from": "Sample shop <news@shop.example>",
    "list": "Customers",
    "subject": "{{ data.blog[0].title }}, and your favourites",
}
_BRAND = {
    "name": "Sample shop",
    "colour": "#23402f",
    "background": "#f3efe6",
    "address": "12 Kettle Lane\nLeafton",
    "sender": _NEWSLETTER["from"],
}
_SHELF = {"Sencha": "#4f7a4a", "Earl Grey": "#35506e", "Assam breakfast": "#9c4a2f"}
_TIN_COLOURS = ("#9c4a2f", "#b9822e", "#35506e", "#4f7a4a", "#2f5f5a", "#8a5a78")


def _with_pictures(workspace: Workspace, file_name: str) -> bytes:
    """Return the file with the address of a drawing in the place of each PICTURE(name)."""
    # Imported here to spare the start-up of a server without sample data.
    from headwater.demo.drawings import tins

    colours = cycle(_TIN_COLOURS)

    def address(found: re.Match[bytes]) -> bytes:
        name = found[1].decode()
        drawing = tins(_SHELF, 2400, 1000) if name == "shelf" else tins({name: next(colours)}, 960, 960)
        return store_picture(workspace, drawing).encode()

    content = re.sub(rb"PICTURE\((.+?)\)", address, (_FOLDER / file_name).read_bytes())
    keep_pictures(pictures_in(content.decode()))
    return content


def create_demo() -> Workspace:
    """Make the sample workspace once. What someone has changed or deleted since stays that way."""
    workspace = workspace_named("Sample shop")
    if workspace.activities.exists():
        return workspace
    apply_configuration(workspace, (_FOLDER / "sources.toml").read_text(encoding="utf-8"), _ACTOR)
    for name, file_name in _IMPORTS:
        source = workspace.sources.get(name=name)
        upload = store_upload(source, ContentFile(_with_pictures(workspace, file_name), file_name))
        adopt_upload(upload)
        for job in (Analysis, Run):
            perform_now(job, source, upload, trigger=Trigger.COMMAND, actor=_ACTOR)
    apply_configuration(workspace, (_FOLDER / "segments.toml").read_text(encoding="utf-8"), _ACTOR)
    html = (_FOLDER / "newsletter.html").read_text(encoding="utf-8")
    save_campaign(Campaign(workspace=workspace), _NEWSLETTER | {"html": html}, _ACTOR)
    save_brand(workspace, _BRAND, _ACTOR)
    apply_configuration(workspace, _with_pictures(workspace, "offer.toml").decode(), _ACTOR)
    return workspace
