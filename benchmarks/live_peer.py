"""The peer of benchmarks/live.py: Mesa's stock SolaraViz, drawing a scenario's network.

It is given every advantage: one fixed step's graph, positions worked out beforehand, no plots,
and a step that only flips a few agents.
"""

import sys
from contextlib import suppress

import mesa
import networkx
import solara
from mesa.discrete_space import FixedAgent, Network
from mesa.visualization import SolaraViz, make_space_component
from mesa.visualization.components import AgentPortrayalStyle

from swaysim.scenarios.live.layout import layout
from swaysim.scenarios.plan import make_plan
from swaysim.viz.live.address import announce, listen
from swaysim.viz.live.server import serve


class Flipping(mesa.Model):
    def __init__(self, graph=None):
        super().__init__(rng=0)
        self.grid = Network(graph, random=self.random, layout=None)
        for node, spin in graph.nodes(data="spin"):
            agent = FixedAgent(self)
            agent.cell, agent.spin = self.grid[node], spin

    def step(self):
        for agent in self.random.sample(list(self.agents), 50):
            agent.spin *= -1


def portray(agent):
    return AgentPortrayalStyle(color="#0072B2" if agent.spin > 0 else "#D55E00", size=6)


def main(scenario):
    dataset = make_plan(scenario).dataset
    step = dataset.n_steps // 2
    rows = dataset.active(step)
    graph = networkx.from_scipy_sparse_array(dataset.network[step][rows][:, rows])
    networkx.set_node_attributes(graph, dict(enumerate(dataset.spins[step, rows])), "spin")
    positions = dict(enumerate(layout(dataset)[rows]))

    space = make_space_component(portray, layout_alg=lambda graph, **_: positions)

    def page():
        viz = SolaraViz(Flipping(graph), components=[(space, 0)])
        return solara.AppLayout(children=[viz])

    with listen(port=0) as listener, suppress(KeyboardInterrupt):
        announce(listener, browser=False)
        serve(listener, page)


if __name__ == "__main__" and sys.argv[1:]:
    main(sys.argv[1])
