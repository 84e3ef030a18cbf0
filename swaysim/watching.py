"""The live app, from Python."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from swaysim.scenarios.files import ScenarioLike, load_scenario
from swaysim.viz.live.address import LOOPBACK, listen

if TYPE_CHECKING:
    from swaysim.scenarios.live.session import LiveSession
    from swaysim.viz.live.widget import LiveWidget


def live_widget(
    scenario: "ScenarioLike | LiveSession" = "demo",
    panels: Sequence[str] | None = None,
    height: str = "760px",
) -> "LiveWidget":
    """The live app as a notebook widget. Its `session` gives the run to Python.

    Args:
        scenario: A scenario, or a session that other widgets show too.
        panels: Some of header, sidebar, network, histogram, charts and timeline. By default, all.
        height: A CSS length.
    """
    from swaysim.scenarios.live.session import LiveSession
    from swaysim.viz.live.widget import PANELS, LiveWidget

    session = scenario if isinstance(scenario, LiveSession) else LiveSession(scenario)
    return LiveWidget(session, panels or PANELS, height)


def live(
    scenario: ScenarioLike = "demo",
    port: int | None = None,
    host: str = LOOPBACK,
    browser: bool = True,
    mesa: bool = False,
) -> "LiveWidget | None":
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
        return live_widget(checked)
    with listen(host, port) as listener:
        from swaysim.scenarios.live.session import LiveSession

        first = LiveSession(checked)  # refuses what could not run, before a page is opened
        first.seek(1)  # the kernels load now, and not at the first click
        from swaysim.viz.live.server import serve

        if mesa:
            import solara

            from swaysim.viz.live.mesa_page import MesaApp

            first.plan.model()
            opened = first.plan.scenario
            serve(listener, lambda: solara.AppLayout(children=[MesaApp(opened)]), browser)
        else:
            from swaysim.viz.live.components import LiveApp

            scene = first.scene
            del first
            serve(listener, lambda: LiveApp(LiveSession(checked, scene), height="100vh"), browser)
    return None
