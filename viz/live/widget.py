"""The app as a widget, for Solara and Jupyter alike.

The page asks for one frame at a time and Python answers. So nothing runs in the background, and a
slow browser is never sent more than it can draw.
"""

import logging
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import anywidget
import msgspec
import traitlets

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.scenarios.live.forms import read_form, read_value
from swaysim.scenarios.live.session import LiveSession
from swaysim.viz.live import messages
from swaysim.viz.live.downloads import download
from swaysim.viz.live.messages import Buffers, Message

PANELS = ("header", "sidebar", "network", "histogram", "charts", "timeline")
SETTINGS = ("seed", "replicates", "steps", "causal_share")
PATIENCE = 0.2  # seconds for which slow work holds up a frame

_STATIC = files("swaysim.viz.live") / "static"
STYLE = (_STATIC / "app.css").read_text("utf-8")


def script(*names: str) -> str:
    """Files of `static/` as one module, which is all that a widget can load."""
    return "\n".join((_STATIC / f"{name}.js").read_text("utf-8") for name in names)


class LiveWidget(anywidget.AnyWidget):
    """A view of a session. Several can show the same one.

    Args:
        session: The run to show. It is kept as `.session`.
        panels: Which of header, sidebar, network, histogram, charts and timeline to show.
        height: A CSS length.
    """

    _esm = script(
        *("dom", "link", "chart", "raster", "network", "account", "charts", "timeline"),
        *("form", "sidebar", "header", "app"),
    )
    _css = STYLE
    panels = traitlets.List(traitlets.Unicode()).tag(sync=True)
    height = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, session: LiveSession, panels: Sequence[str] = PANELS, height: str = "840px"
    ) -> None:
        for panel in panels:
            if panel not in PANELS:
                raise SwaysimError(f"There is no panel '{panel}'. {suggest(panel, PANELS)}")
        self.session, self._answering = session, False
        super().__init__(panels=list(panels), height=height)
        self.on_msg(self._answer)
        session.watchers.append(self._changed)

    def close(self) -> None:
        """Stop following the session."""
        if hasattr(self, "session") and self._changed in self.session.watchers:
            self.session.watchers.remove(self._changed)
        super().close()

    def _changed(self) -> None:
        if not self._answering:
            self.send({"changed": True})

    def _answer(self, _widget: object, request: Message, _buffers: object) -> None:
        if "echo" in request:
            self.send({"to": request["from"], "echo": request["echo"]})
            return
        self._answering = True
        try:
            message, buffers = answer(self.session, request)
        except Exception as error:  # a plugin's, say. Unanswered, the page would wait for ever.
            logging.getLogger(__name__).exception("A request of the live app failed")
            message, buffers = {"error": {"text": f"{type(error).__name__}: {error}"}}, {}
        finally:
            self._answering = False
        # msgspec writes NaN as null, where Jupyter's encoder refuses it.
        content = {"to": request["from"], "names": list(buffers)}
        self.send(content, [msgspec.json.encode(message), *buffers.values()])


def _act(session: LiveSession, action: Mapping[str, Any]) -> Message:
    match action:
        case {"do": "add", "kind": kind, "texts": texts}:
            keys = read_form(kind, texts)
            return {"added": session.add(keys.pop("kind"), **keys).name}
        case {"do": "tune", "name": name, "text": text}:
            session.tune(**{name: read_value(text)})
        case {"do": "set", "name": name, "text": text} if name in SETTINGS:
            session.change({name: read_value(text)})
        case {"do": "remove" | "pick_rule" | "watch" as method, "name": name}:
            getattr(session, method)(name)
        case {"do": "reset" | "restore" | "untune" as method}:
            getattr(session, method)()
        case {"do": "find", "text": text}:
            return {"row": session.find(text)}
        case {"do": "download", "name": name}:
            return {"text": download(session, name)}
    return {}


def answer(session: LiveSession, request: Message) -> tuple[Message, Buffers]:
    """Go to the request's step, do its action, and return what the page does not have yet."""
    message: Message = {}
    try:
        if request.get("step") is not None:
            session.seek(request["step"], PATIENCE)
        message["result"] = _act(session, request.get("action") or {})
    except (SwaysimError, OSError) as error:
        message["error"] = {"text": str(error), "field": getattr(error, "field", "")}
    scene, opening = session.scene, not request.get("version")
    scene.make("positions")
    message["frame"], buffers = messages.frame(session, request.get("view", "arm"))
    if opening:
        message["map"], positions = messages.map_of(scene)
        message["constants"], buffers = messages.constants(scene), buffers | positions
    # On large data it takes a while to fit, so the page does without and asks again.
    if not request.get("hasPotential") and scene.make("potential", PATIENCE if opening else 0):
        message["potential"] = messages.potential(scene)
    first = request["known"] if request.get("version") == session.version else 0
    if not first:
        message["setup"] = messages.setup(session)
    if (row := request.get("account")) is not None:
        message["account"] = messages.account(session, row, min(first, request["accountKnown"]))
    return message | {"version": session.version, "bands": messages.bands(session, first)}, buffers
