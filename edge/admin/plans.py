"""Turns an uploaded floor plan into a picture that is safe to store and to serve."""

import hashlib
import io
import warnings

from PIL import Image, ImageOps

from wideep.core.errors import WideepError
from wideep.edge.admin.messages import MAX_PLAN_BYTES

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
MAX_PIXELS = 50_000_000


def clean_picture(content: bytes) -> tuple[str, bytes]:
    """A name and new bytes: pixels alone, upright, with no GPS position or hidden payload."""
    if len(content) > MAX_PLAN_BYTES:
        raise WideepError(f"the picture is over the limit of {MAX_PLAN_BYTES >> 20} MiB; save it smaller")
    too_large = WideepError(f"the picture has over {MAX_PIXELS // 10**6} million pixels; save it smaller")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            picture = Image.open(io.BytesIO(content), formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise too_large
        photograph = picture.format in ("JPEG", "MPO")
        pixels = ImageOps.exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise too_large from None
    except WideepError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError):
        raise WideepError(
            "the plan is not a whole PNG, JPEG, WebP, GIF or BMP picture; export a PDF or SVG as PNG first"
        ) from None
    pixels.info.clear()
    saved, suffix = io.BytesIO(), "jpeg" if photograph else "png"
    pixels.save(saved, suffix, quality=90)
    return f"{hashlib.sha256(saved.getbuffer()).hexdigest()[:16]}.{suffix}", saved.getvalue()
