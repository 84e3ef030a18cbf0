"""One person's run: where it stands, how it is changed, and what can be taken away."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError, suggest
from swaysim.scenarios.effects import effect_table, trajectory_table
from swaysim.scenarios.files import ScenarioLike, load_scenario, to_toml
from swaysim.scenarios.interventions.base import Intervention
from swaysim.scenarios.interventions.matching import rows_of
from swaysim.scenarios.live import editing
from swaysim.scenarios.live.forms import blame, checked
from swaysim.scenarios.live.recording import SPREAD, Recording
from swaysim.scenarios.live.scene import Scene
from swaysim.scenarios.plan import Plan, control_of, make_plan
from swaysim.scenarios.scenario import BASELINE, TREATED, Scenario
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.wording import effect_sentence, notices


class LiveSession:
    """A scenario that is stepped, scrubbed and changed.

    A change is made to the scenario, and the steps that it can alter are simulated again. So
    `run` on `scenario` repeats exactly what was seen. A change that is refused alters nothing.

    Args:
        scenario: A file, a shipped example's name, a `Scenario` or a dictionary like the file.
        scene: The scene of another session on the same dataset, to share its data and layout.

    Attributes:
        scenario: The scenario with every change so far.
        step: The step that is shown.
        arm: The arm that is compared with the baseline, and that changes go to.
        version: Rises whenever steps that were shown no longer hold.
        watchers: Functions to call after each move or change.
    """

    def __init__(self, scenario: ScenarioLike = "demo", scene: Scene | None = None) -> None:
        given = load_scenario(scenario)
        self._asked = given.replicates
        self._opened = load_scenario(given, {"replicates": min(given.replicates, MAX_LANES)})
        self._dataset = scene.dataset if scene else open_source(given.dataset)
        self.scenario, self.recording = self._opened, Recording(self._plan_of(self._opened))
        self._stated = self.plan  # its rule was not picked from the list
        self.scene = scene or Scene(self._dataset, self.plan.fit)
        self.step, self.version, self.arm = 0, 1, self.plan.arm()
        self.watchers: list[Callable[[], None]] = []

    def __repr__(self) -> str:
        return f"<LiveSession of '{self.scenario.name}' at step {self.step}>"

    @property
    def plan(self) -> Plan:
        """The scenario as it runs."""
        return self.recording.plan

    def _tell(self) -> None:
        for watcher in self.watchers:
            watcher()

    def _plan_of(self, scenario: Scenario) -> Plan:
        # With the open dataset in place of its folder, a change reads and fits nothing again.
        return make_plan(scenario.model_copy(update={"dataset": self._dataset}))

    def _adopt(self, scenario: Scenario, arm: str | None = None, step: int | None = None) -> None:
        plan = self._plan_of(scenario)
        step = min(self.step if step is None else step, plan.steps - 1)
        self.recording = Recording(plan, step, self.recording)
        self.scenario, self.step = scenario, step
        arm = arm or self.arm
        self.watch(arm if arm in plan.arms else plan.arm())

    def seek(self, step: int, seconds: float = math.inf) -> None:
        """Go to a step, or as far toward it as can be simulated in so many seconds."""
        step, stop = max(0, min(step, self.plan.steps - 1)), time.monotonic() + seconds
        while len(self.recording) <= step:
            self.recording.extend()
            if time.monotonic() > stop:
                break
        if (step := min(step, len(self.recording) - 1)) != self.step:
            self.step = step
            self._tell()

    def reset(self) -> None:
        """Go back to step 0, and keep the changes."""
        self._adopt(self.scenario, step=0)

    def restore(self) -> None:
        """Drop every change."""
        self._adopt(self._opened)
        self._stated = self.plan

    def watch(self, arm: str) -> None:
        """Compare another arm with the baseline."""
        self.arm = self.plan.arm(arm)
        self.version += 1
        self._tell()

    @property
    def _edited(self) -> str:
        """The arm that changes go to: a random control follows the arm that it belongs to."""
        arms = self.scenario.treatments
        owners = {control_of(arm): arm for arm in arms} | {arm: arm for arm in arms}
        return owners.get(self.arm, TREATED)

    @property
    def removable(self) -> list[str]:
        """The names of the arm's interventions, without those that it inherits."""
        return [each.name for each in editing.own(self.scenario, self._edited)]

    def add(self, kind: str, /, **keys: Any) -> Intervention:
        """Add an intervention, with the keys of a scenario file. By default it starts now."""
        defaults = {"name": editing.free_name(self.scenario, kind), "start": self.step}
        table, arm = defaults | keys | {"kind": kind}, self._edited
        new = checked(table)
        try:
            listed = [*editing.own(self.scenario, arm), new]
            self._adopt(editing.with_own(self.scenario, arm, listed), arm)
        except SwaysimError as error:
            raise blame(str(error).removeprefix(f"Intervention '{new.name}': "), table) from None
        return new

    def remove(self, name: str) -> None:
        """Take one of the arm's interventions out."""
        if name not in self.removable:
            raise SwaysimError(f"This arm lists no '{name}'. {suggest(name, self.removable)}")
        kept = (each for each in editing.own(self.scenario, self._edited) if each.name != name)
        self._adopt(editing.with_own(self.scenario, self._edited, kept))

    def tune(self, **values: float) -> None:
        """Give the arm these parameters from this step on, as a `rule_change`."""
        arm = self._edited
        self._adopt(editing.with_move(self.scenario, arm, self.step, values), arm)

    def untune(self) -> None:
        """Take the arm back to the fitted values."""
        self._adopt(editing.without_moves(self.scenario, [self._edited]))

    def pick_rule(self, model: str) -> None:
        """Run every arm under another rule from step 0. This drops the slider moves."""
        self._adopt(editing.with_rule(self.scenario, self._stated, model))

    def change(self, changes: Mapping[str, Any]) -> None:
        """Set keys of the scenario, as `--set` does: `{"seed": 2, "bots.share": 0.1}`."""
        if any(key.partition(".")[0] == "dataset" for key in changes):
            raise SwaysimError("A live run keeps its dataset. Open another session.")
        changed = load_scenario(self.scenario, changes)
        if changed.replicates > MAX_LANES:
            raise SwaysimError(f"A live run holds {MAX_LANES} replicates at most.")
        self._adopt(changed)
        if any(key.partition(".")[0] == "rule" for key in changes):
            self._stated = self.plan

    @property
    def notices(self) -> list[str]:
        """What to know before reading any number."""
        fewer = (
            f"This shows {self.scenario.replicates} of the scenario's {self._asked:,} replicates, "
            "and so does its download."
        )
        return notices(self.plan) + ([fewer] if self._asked > MAX_LANES else [])

    @property
    def sentence(self) -> str:
        """The arm's effect on the magnetization at this step."""
        if self.arm == BASELINE:
            return "This is the baseline. Add an intervention or move a slider to see its effect."
        now = slice(self.step, self.step + 1)
        (effect,) = self.recording.band((self.arm, BASELINE), "magnetization", now)
        if math.isnan(effect[0]):
            return "Nobody is present in both arms at this step, so there is no effect to measure."
        row = dict(zip(SPREAD, effect, strict=True)) | {"arm": self.arm, "step": self.step}
        return effect_sentence(self.plan, row)

    def find(self, user: str) -> int:
        """The row of an id, or of an `@handle`."""
        if (row := rows_of((user,), self._dataset)[0]) < 0:
            raise SwaysimError(f"The dataset has no account '{user}'.")
        return int(row)

    def history(self, row: int, first: int = 0) -> dict[str, list[float]]:
        """A user's x in each arm's first replicate, by step: NaN while absent, 0 while removed."""
        steps = range(first, len(self.recording))
        arms = dict.fromkeys([BASELINE, self.arm])
        return {arm: [self.recording.opinion(arm, step, row) for step in steps] for arm in arms}

    def effects(self) -> pd.DataFrame:
        """The rows of `run`'s effects table for the steps simulated so far."""
        pairs = self.recording.series().differences
        return effect_table({pair: row for pair, row in pairs.items() if pair[1] == BASELINE})

    def trajectories(self) -> pd.DataFrame:
        """The rows of `run`'s trajectories table for the steps simulated so far."""
        return trajectory_table(self.recording.series())

    def to_toml(self) -> str:
        """The scenario as the text of a file."""
        return to_toml(self.scenario)
