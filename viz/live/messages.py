"""What the page is told about a session, as plain values. Arrays travel as bytes."""

from collections.abc import Iterator
from dataclasses import asdict
from inspect import getdoc
from typing import Any

import numpy as np

from swaysim.abm.registry import load_installed_plugins
from swaysim.abm.rules.base import RULES
from swaysim.scenarios.files import as_table
from swaysim.scenarios.interventions.base import INTERVENTIONS, Intervention
from swaysim.scenarios.live.editing import rule_in_force, sliders
from swaysim.scenarios.live.forms import form
from swaysim.scenarios.live.recording import Key
from swaysim.scenarios.live.scene import REMOVED, SHADES, UNCHANGED, Picture, Scene
from swaysim.scenarios.live.session import LiveSession
from swaysim.scenarios.live.snapshot import Snapshot
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.wording import rule_sentence, ties_sentence

Message = dict[str, Any]
Buffers = dict[str, bytes]


def map_of(scene: Scene) -> tuple[Message, Buffers]:
    """What the network panel needs once."""
    dataset = scene.dataset
    message = {
        "users": dataset.n_users,
        "crowd": scene.crowd,
        "dense": scene.dense,
        "topDegree": scene.top_degree,
        "codes": {"shades": SHADES, "removed": REMOVED, "unchanged": UNCHANGED},
        "stances": dataset.provenance.get("stances") or {},
    }
    return message, {"positions": (scene.positions * 65535).astype("<u2").tobytes()}


def network(picture: Picture) -> tuple[Message, Buffers]:
    """What the network panel needs at each step."""
    message = {
        "hubs": picture.hubs.tolist(),
        "degrees": picture.degrees.tolist(),
        "counts": picture.counts,
    }
    arrays = {"codes": "i1", "ties": "<u4", "bots": "<f4"}
    return message, {k: getattr(picture, k).astype(to).tobytes() for k, to in arrays.items()}


def constants(scene: Scene) -> Message:
    """What no change alters: the data's record, and what can be chosen."""
    load_installed_plugins()
    dataset = scene.dataset
    return {
        "synthetic": dataset.synthetic,
        "recorded": dataset.n_steps,
        "observed": {name: values.tolist() for name, values in scene.observed.items()},
        "edges": scene.edges.tolist(),
        "rules": {name: kind.summary.replace("`", "") for name, kind in RULES.items()},
        "forms": {
            name: {"summary": getdoc(kind), "fields": list(map(asdict, form(kind)))}
            for name, kind in INTERVENTIONS.items()
        },
    }


def potential(scene: Scene) -> Message | str:
    """V(x), or the reason why there is none."""
    return scene.potential if isinstance(scene.potential, str) else scene.potential.to_dict("list")


def _keys(table: Message, prefix: str = "") -> Iterator[str]:
    """Each key of an intervention with its value, for the list in the sidebar."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _keys(value, "" if key == "rule" else f"{prefix}{key}.")
        elif isinstance(value, list) and len(value) > 3:
            yield f"{prefix}{key} {len(value):,} listed"
        else:
            yield f"{prefix}{key} {getattr(value, 'name', value)}"


def _listed(each: Intervention, session: LiveSession) -> Message:
    step_of = session.plan.dataset.timeline.step_of
    table = {k: v for k, v in as_table(each).items() if k not in ("kind", "name", "start")}
    return {
        "name": each.name,
        "kind": each.kind,
        "start": step_of(each.start),
        "end": None if each.end is None else step_of(each.end),
        "triggered": bool(each.when),
        "keys": ", ".join(_keys(table)),
        "removable": each.name in session.removable,
    }


def setup(session: LiveSession) -> Message:
    """What holds until the next change."""
    plan, timeline = session.plan, session.plan.timeline
    return {
        "name": plan.scenario.name,
        "labels": [timeline.label(step) for step in range(plan.steps)],
        "projected": plan.projected_from,
        "arms": [BASELINE, *plan.arms],
        "arm": session.arm,
        "rule": plan.rule.name,
        "fitted": plan.fit is not None,
        "about": {"rule": rule_sentence(plan), "ties": ties_sentence(plan)},
        "settings": {
            "seed": str(plan.scenario.seed),  # JavaScript's numbers would round a large one
            "replicates": plan.scenario.replicates,
            "steps": plan.steps,
            "causal_share": plan.scenario.causal_share,
        },
        "notices": session.notices,
        "verdict": plan.fit.checks.real_change.verdict if plan.fit and plan.fit.checks else None,
        "verdictText": plan.verdict,
        "interventions": [_listed(each, session) for each in plan.interventions(session.arm)],
    }


def bands(session: LiveSession, first: int) -> Message:
    """Each chart's mean, low and high for each arm, from a step to the last one simulated."""
    arms = list(session.plan.arms)

    def rows(key: Key, metric: str) -> list:
        return session.recording.band(key, metric, slice(first, None))[:, :3].tolist()

    return {
        "magnetization": [rows(arm, "magnetization") for arm in (BASELINE, *arms)],
        "flip_rate": [rows(arm, "flip_rate") for arm in (BASELINE, *arms)],
        "effect": [rows((arm, BASELINE), "magnetization") for arm in arms],
    }


def frame(session: LiveSession, view: str) -> tuple[Message, Buffers]:
    """The current step. The network's view is `arm`, `baseline`, `difference` or `data`."""
    scene, step = session.scene, session.step
    baseline, arm = (session.recording.snapshot(each, step) for each in (BASELINE, session.arm))
    shown = baseline if view == "baseline" else arm
    if view == "data":
        shown = Snapshot.observed(scene.dataset, scene.dataset.data_step(step))
    message, buffers = network(
        scene.picture(step, shown, baseline if view == "difference" else None)
    )
    return message | {
        "step": step,
        "view": view,
        "sentence": session.sentence,
        "histograms": [scene.histogram(each).tolist() for each in (baseline, arm)],
        "rule": rule_in_force(session.plan, session.arm, step).name,
        "sliders": [slider._asdict() for slider in sliders(session.plan, session.arm, step)],
        "reach": arm.reach.tolist(),
    }, buffers


def account(session: LiveSession, row: int, first: int) -> Message:
    """An account, and its history from a step on."""
    dataset = session.scene.dataset
    return {
        "row": row,
        "first": first,
        "id": dataset.users[row],
        "handle": "" if dataset.handles is None else dataset.handles[row],
        "anchor": int(dataset.anchors[row]),
        "degree": float(session.scene.degree(session.step)[row]),
        "observed": np.where(dataset.spins[:, row], dataset.x[:, row], np.nan).tolist(),
        "arms": list(session.history(row, first).values()),
    }
