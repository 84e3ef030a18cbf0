"""The live app, from Python."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

lazy import solara

from swaysim.scenarios.files import ScenarioLike, load_scenario
from swaysim.scenarios.scenario import Scenario
from swaysim.viz.live.address import LOOPBACK, announce, listen
lazy from swaysim.running import model
lazy from swaysim.scenarios.live.session import LiveSession
lazy from swaysim.viz.live.components import LiveApp
lazy from swaysim.viz.live.mesa_page import MesaApp
lazy from swaysim.viz.live.server import serve
lazy from swaysim.viz.live.widget import PANELS, LiveWidget


def live_widget(
    scenario: ScenarioLike | LiveSession = "demo",
    panels: Sequence[str] | None = None,
    height: str = "840px",
) -> LiveWidget:
    """The live app as a notebook widget. Its `session` gives the run to Python.

    Args:
        scenario: A scenario, or a session that other widgets show too.
        panels: Some of header, sidebar, network, histogram, charts and timeline. By default, all.
        height: A CSS length.
    """
    session = scenario if isinstance(scenario, LiveSession) else LiveSession(scenario)
    return LiveWidget(session, panels or PANELS, height)


def live(
    scenario: ScenarioLike = "demo",
    port: int | None = None,
    host: str = LOOPBACK,
    browser: bool = True,
    mesa: bool = False,
) -> Any:
    """Serve the live app until Ctrl-C. In a notebook, return it as a widget instead.

    Args:
        scenario: A file, a shipped example's name, a `Scenario` or a dictionary like the file.
        port: By default 8765, or any free one if that is taken.
        host: The address to listen on. Whoever can reach it can see the data.
        browser: Whether to open the page.
        mesa: Show the model in Mesa's stock `SolaraViz` instead.
    """
    checked = load_scenario(scenario)
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return MesaApp(checked) if mesa else live_widget(checked)
    with listen(host, port) as listener:
        make_page = (_mesa_pages if mesa else _live_pages)(checked)
        with suppress(KeyboardInterrupt):
            announce(listener, browser)  # the socket holds the browser's request until it is served
            serve(listener, make_page)
    return None


def _live_pages(scenario: Scenario) -> Callable[[], Any]:
    """Refuse what could not run, and lay out the network while Solara and its page load."""
    first = LiveSession(scenario)
    first.seek(1)  # loads the kernels
    scene = first.scene
    scene.make("positions", seconds=0)
    return lambda: LiveApp(LiveSession(scenario, scene), height="100vh")


def _mesa_pages(scenario: Scenario) -> Callable[[], Any]:
    dataset = model(scenario).dataset
    opened = scenario.model_copy(update={"dataset": dataset})
    return lambda: solara.AppLayout(children=[MesaApp(opened)])
