"""The app as a Solara component."""

from collections.abc import Callable, Sequence
from typing import Any

import solara
import solara.checks
import solara.server.settings

from swaysim.scenarios.files import ScenarioLike
from swaysim.scenarios.live.session import LiveSession
from swaysim.viz.live.widget import PANELS, LiveWidget

# Solara reports each start to its makers, and in a notebook it loads a page from their site.
solara.server.settings.telemetry.mixpanel_enable = False
solara.checks.should_perform_jupyter_check = lambda: False


def use_widget(make: Callable[[], Any], dependencies: list[object]) -> Any:
    """Make a widget once for each tab, and close it when the component goes."""
    widget = solara.use_memo(make, dependencies)
    solara.use_effect(lambda: widget.close, [widget])
    return widget


@solara.component
def LiveApp(
    scenario: ScenarioLike | LiveSession = "demo",
    panels: Sequence[str] = PANELS,
    height: str = "840px",
) -> solara.Element:
    """The live app. Given a scenario, each tab gets a run of its own.

    Args:
        scenario: A scenario, or a session that other components show too.
        panels: Which of header, sidebar, network, histogram, charts and timeline to show.
        height: A CSS length.
    """
    session = solara.use_memo(
        lambda: scenario if isinstance(scenario, LiveSession) else LiveSession(scenario), [scenario]
    )
    widget = use_widget(lambda: LiveWidget(session, panels, height), [session, panels, height])
    return solara.Div(children=[widget])
