"""Takes in uploaded pictures. Each is decoded and written anew, so that only its pixels are ever served."""

import hashlib
import io
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.files import File
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.errors import UserError
from workspaces.models import Workspace

if TYPE_CHECKING:
    from PIL.Image import Image

# An uploaded picture's address starts with this in settings, which so outlast a move to another host.
UPLOADED = "/pictures/"
MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png", "gif": "image/gif"}
_UNUSED_STAYS = timedelta(days=30)
_MOST_MEGABYTES = 10
_MOST_PIXELS = 50_000_000
_MOST_FRAMES = 500
# Twice the width of a message, for sharp screens.
_LARGEST = (1200, 3600)
_TOO_MANY_PIXELS = f"The picture has more than {_MOST_PIXELS // 1_000_000} million pixels. Make it smaller."


def public_address(address: str) -> str:
    """Return the address as mail needs it. Without a base URL nothing is sent, and the path serves previews."""
    return settings.BASE_URL + address if address.startswith(UPLOADED) else address


def _written(image: "Image", file_format: str, **options: Any) -> bytes:
    image.save(buffer := io.BytesIO(), file_format, **options)
    return buffer.getvalue()


def _still(image: "Image") -> tuple[bytes, str]:
    """Return it upright, no larger than mail needs, and without what the camera noted, such as the place."""
    from PIL import ImageOps

    is_photograph = image.format in ("JPEG", "MPO", "WEBP") and not image.has_transparency_data
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    if image.mode == "I;16":
        image = image.point(lambda grey: grey / 256)
    image = ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail(_LARGEST)
    image.info.clear()
    if is_photograph:
        return _written(image, "JPEG", quality=85, optimize=True, icc_profile=profile), "jpg"
    return _written(image, "PNG", icc_profile=profile), "png"


def _rewritten(content: bytes) -> tuple[bytes, str]:
    # Imported here to spare the start-up of commands that meet no picture.
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "WEBP")) as image:
            frames = getattr(image, "n_frames", 1) if image.format == "GIF" else 1
            if frames > _MOST_FRAMES:
                raise UserError(f"The animation has more than {_MOST_FRAMES} frames. Make it shorter.")
            if image.width * image.height * frames > _MOST_PIXELS:
                raise UserError(_TOO_MANY_PIXELS)
            return (_written(image, "GIF", save_all=True, comment=b""), "gif") if frames > 1 else _still(image)
    except Image.DecompressionBombError:
        raise UserError(_TOO_MANY_PIXELS) from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError):
        raise UserError("This file is damaged, or is no JPEG, PNG, GIF or WebP picture.") from None


def store_picture(workspace: Workspace, file: "File[bytes]") -> str:
    """Return the picture's path, or raise UserError. The same picture is stored once, and expires unless it is used."""
    if file.size > _MOST_MEGABYTES * 1_000_000:
        raise UserError(f"A picture can have at most {_MOST_MEGABYTES} MB.")
    content, extension = _rewritten(file.read())
    digest = salted_hmac(f"picture {workspace.pk}", hashlib.sha256(content).digest()).hexdigest()[:32]
    name, expiry = f"{digest}.{extension}", timezone.now() + _UNUSED_STAYS
    workspace.pictures.filter(name=name, expires_at__isnull=False).update(expires_at=expiry)
    picture, _ = workspace.pictures.get_or_create(name=name, defaults={"content": content, "expires_at": expiry})
    return picture.get_absolute_url()
