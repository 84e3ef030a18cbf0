"""The module that Solara's server loads."""

from collections.abc import Callable, Sequence

import solara

served: Callable[[], solara.Element] = solara.Div  # set by `serve`, and called once for each tab


@solara.component
def Layout(children: Sequence[solara.Element] = ()) -> solara.Element:
    """No frame around the page, and no scrollbar unless it needs one."""
    return solara.Div(children=[solara.Style("html { overflow: auto !important }"), *children])


@solara.component
def Page() -> solara.Element:
    """What a tab shows."""
    content = solara.use_memo(served, [])
    return solara.Div(children=[content])
