"""The model in Mesa's stock SolaraViz."""

import warnings
from typing import Any

import anywidget
import solara
import traitlets

from swaysim.abm.agents.model import OpinionModel
from swaysim.scenarios.files import ScenarioLike
from swaysim.scenarios.live.scene import Scene
from swaysim.scenarios.live.snapshot import Snapshot
from swaysim.scenarios.plan import Plan, make_plan
from swaysim.viz.live import messages
from swaysim.viz.live.components import use_widget
from swaysim.viz.live.widget import STYLE, script

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*found despite early return")  # Solara, on Mesa's own code
    from mesa.visualization import Slider, SolaraViz, make_plot_component
    from mesa.visualization.utils import update_counter


class _NetworkWidget(anywidget.AnyWidget):
    _esm = script("dom", "raster", "network", "alone")
    _css = STYLE
    map: Any = traitlets.List().tag(sync=True)
    frame: Any = traitlets.List().tag(sync=True)


@solara.component
def NetworkView(model: OpinionModel) -> solara.Element:
    """The live app's network, as one of `SolaraViz`'s `components`."""
    update_counter.get()
    scene = solara.use_memo(lambda: Scene(model.dataset), [model.dataset])
    widget = use_widget(lambda: _NetworkWidget(map=list(messages.map_of(scene))), [scene])
    widget.frame = list(messages.network(scene.picture(model.world.step, Snapshot.of(model.world))))
    return solara.Div(children=[widget])


def _resettable(plan: Plan) -> OpinionModel:
    """Reset calls the model's class with plain values only, so this class holds the rest."""
    held: dict[str, Any] = {
        "interventions": plan.acting(plan.arm()),
        "rng": plan.scenario.seed,
        "n_steps": plan.steps,
        "follow_rate": plan.follow_rate,
        "metrics": plan.scenario.all_metrics,
    }

    class PlannedModel(OpinionModel):
        def __init__(self, scenario: object = None, **kwargs: Any) -> None:
            # `scenario` is Mesa's own object, which SolaraViz hands in.
            super().__init__(plan.dataset, plan.rule, **held | kwargs)

    plan.model()  # refuses what one replicate alone cannot run
    return PlannedModel()


@solara.component
def MesaApp(scenario: ScenarioLike = "demo", model_params: Any = None) -> solara.Element:
    """One replicate of a scenario's first arm in `SolaraViz`, with the network and two plots.

    Args:
        scenario: A file, a shipped example's name, a `Scenario` or a dictionary like the file.
        model_params: More of Mesa's inputs, such as `{"beta": Slider("beta", 2.5, 0, 5, 0.1)}`.
            They take effect at Reset.
    """
    plan = solara.use_memo(lambda: make_plan(scenario), [scenario])
    model = solara.use_memo(lambda: _resettable(plan), [plan])
    last = max(plan.scenario.replicates - 1, 1)
    parameters = {"replicate": Slider("Replicate", 0, 0, last, 1)}
    plots = map(make_plot_component, ("magnetization", "flip_rate"))
    return SolaraViz(
        model,
        components=[(NetworkView, 0), *plots],
        model_params=parameters | (model_params or {}),
        name=plan.scenario.name,
    )
