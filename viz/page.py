"""Self-contained HTML pages. Templates escape every value, so users' text stays text."""

from base64 import b64encode
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

_TEMPLATES = Environment(
    loader=PackageLoader("swaysim.viz"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    """Fill a template from `viz/templates`."""
    return _TEMPLATES.get_template(template).render(**values)


def svg(figure: Figure) -> bytes:
    """A figure as SVG."""
    buffer = BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def data_uri(image: bytes) -> str:
    """An SVG image as the `src` of an `<img>`, where it can run nothing."""
    return "data:image/svg+xml;base64," + b64encode(image).decode()
