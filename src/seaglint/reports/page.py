"""Self-contained HTML pages: one template engine, and pictures that travel inside the page."""

import base64
import io
from functools import cache
from importlib.resources import files

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

NO_VALUE = "–"


def render(template: str, **context: object) -> str:
    """Fill a template from `templates/`. Every value is escaped.

    Templates extend `base.html`, fill its blocks `title` and `body` (and `style` and `script` if they
    need them), and have the filters `percent` and `fixed`, which show None as a dash.
    """
    return _templates().get_template(template).render(context)


def picture(array: NDArray[np.uint8], *, lossless: bool = False) -> str:
    """A data URI of a grey (H, W), RGB or RGBA image.

    JPEG, because speckle does not compress as PNG; PNG when `lossless` or when there is transparency.
    """
    image, encoded = Image.fromarray(array), io.BytesIO()
    kind = "png" if lossless or image.has_transparency_data else "jpeg"
    image.save(encoded, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def leaflet(name: str) -> Markup:
    """Leaflet's script or style sheet, to go inside a page."""
    text = (files("xstatic.pkg.leaflet") / "data" / name).read_text("utf-8")
    return Markup(text.partition("//# sourceMappingURL")[0])


def percent(value: float | None, digits: int = 1) -> str:
    return NO_VALUE if value is None else f"{value:.{digits}%}"


def fixed(value: float | None, digits: int = 3) -> str:
    return NO_VALUE if value is None else f"{value:.{digits}f}"


def printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("seaglint.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=percent, fixed=fixed, printable=printable)
    templates.globals.update(leaflet=leaflet)
    return templates
