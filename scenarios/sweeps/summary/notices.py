"""What to know before reading a sweep's results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from swaysim.scenarios.plan import Plan, control_of
from swaysim.scenarios.scenario import TREATED
from swaysim.scenarios.sweeps.design.labels import cell_name, setting
from swaysim.scenarios.sweeps.design.spec import Cell, Spec
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.running.tasks import gaps
from swaysim.scenarios.sweeps.storage.parts import Parts
from swaysim.scenarios.sweeps.storage.records import SOURCE, Miss
from swaysim.scenarios.sweeps.summary.findings import share_of_cells
from swaysim.scenarios.wording import notices

MOST_NOTICES, MOST_NAMES = 12, 4


def sweep_notices(
    inputs: Inputs,
    plan: Plan,
    arm: str,
    cells: Mapping[Cell, int],
    parts: Parts,
    errors: Mapping[int, str],
) -> list[str]:
    """Those that `run` would give, then the cells that reached nobody, failed or ran again."""
    found = _of_runs(
        inputs.spec, plan, [cell for cell in cells if cells[cell] in parts.done], parts
    )
    if (more := len(found) - MOST_NOTICES) > 0:
        found[MOST_NOTICES:] = [f"`run` on a single cell gives its own notices: {more:,} more."]
    found += [
        f"{key} does not change the arm “{arm}”, which is analysed. To see its effect, set "
        f'arm = "{changed[0]}" in [sweep].'
        for key, changed in inputs.changed_arms.items()
        if changed and arm not in (*changed, *map(control_of, changed))
    ]
    found += _zero_reach(inputs.spec, cells, parts.misses)
    if errors:
        failed = share_of_cells(len(errors), len(cells))
        found.append(
            f"{failed[0].upper()}{failed[1:]} failed, and {'are' if len(errors) > 1 else 'is'} "
            f"left out. Cell {min(errors)}: {errors[min(errors)]}"
        )
    if parts.damaged:
        found.append(f"Cells were run again, since {', '.join(parts.damaged)} was lost or damaged.")
    return found


def _of_runs(spec: Spec, plan: Plan, cells: Iterable[Cell], parts: Parts) -> list[str]:
    """Each notice once. It names the swept datasets or fits that gave it, unless all did."""
    sources = {cell_name(source): setting(source) for source in map(spec.source, cells)}
    givers: dict[str, set[str]] = {text: set() for text in notices(plan)}  # in `run`'s order
    for marked in sorted(parts.notices):  # tasks end in any order
        source, _, text = marked.rpartition(SOURCE)
        givers.setdefault(text, set()).update([source] if source else sources)
    found = []
    for text, own in givers.items():
        names = [name for source, name in sources.items() if source in own]
        if len(names) == len(sources):
            found.append(text)
        elif names:
            more = [f"{len(names) - MOST_NAMES:,} more"] * (len(names) > MOST_NAMES)
            found.append(f"With {' or '.join(names[:MOST_NAMES] + more)}: {text}")
    return found


def _zero_reach(spec: Spec, cells: Mapping[Cell, int], misses: Iterable[Any]) -> list[str]:
    """A sentence for each intervention and reason, on the cells in which every batch missed."""
    batches = defaultdict(list)
    for miss in map(Miss._make, misses):
        batches[miss.arm, miss.name, miss.number].append(miss)
    by_number, found = {number: cell for cell, number in cells.items()}, defaultdict(list)
    for (arm, name, number), own in sorted(batches.items()):
        spans = [(miss.first, miss.replicates) for miss in own]
        if number in by_number and not any(gaps(spans, spec.replicates(by_number[number]))):
            found[arm, name, any(miss.fired for miss in own)].append(by_number[number])
    return [
        f"“{name}”{f' in the arm “{arm}”' * (arm != TREATED)} had zero reach in "
        f"{share_of_cells(len(hit), len(cells))}, such as {setting(spec.named(hit[0]))}: "
        + ("its dose came to nobody." if fired else "its trigger never fired.")
        for (arm, name, fired), hit in found.items()
    ]
