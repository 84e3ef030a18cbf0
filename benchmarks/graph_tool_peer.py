"""Times graph-tool's `IsingGlauberState` on the graphs in an .npz file, and prints the seconds.

It runs in an interpreter of its own, since graph-tool is not on PyPI. Building each step's graph
and state is not timed, and the rule is the simpler M1.
"""

import sys

import graph_tool
import numpy as np
from graph_tool.dynamics import IsingGlauberState
from timing import best_of

graph_tool.openmp_set_num_threads(int(sys.argv[2]))
states = []
with np.load(sys.argv[1]) as steps:
    for step in range(len(steps) // 2):
        ties, spins = steps[f"ties{step}"], steps[f"spins{step}"]
        graph = graph_tool.Graph(len(spins), directed=False)
        weight = graph.new_edge_property("double")
        graph.add_edge_list(ties, eprops=[weight])
        start = graph.new_vertex_property("int32_t", vals=spins)
        states.append(IsingGlauberState(graph, beta=0.3, w=weight, s=start))


def run():
    for state in states:
        state.iterate_sync(niter=1)
        state.get_state().a.mean()


print(best_of(run))
