"""M4 and D-MODD as a researcher would write them without swaysim."""

import math

import mesa
import numpy as np


def scipy_m4(dataset, replicates=1, seed=0, h=0.0, beta=2.7, lambda_k=0.95):
    """M4 on sparse matrices, with replicates as columns. Gives the metrics of each step."""
    rng = np.random.default_rng(seed)
    first = dataset.starting_x()
    size = np.abs(first).astype(np.float32)
    spins = np.repeat(np.sign(first).astype(np.int8)[:, None], replicates, axis=1)
    metrics = []
    for step in range(dataset.n_steps - 1):
        here = np.flatnonzero(dataset.spins[step])
        graph = dataset.network[step][here][:, here].astype(np.float32)
        old = spins[here].astype(np.float32)
        k = graph.sum(axis=1)[:, None]
        field = graph @ old
        field *= beta / np.maximum(k, 1e-9)
        field += h + old * (lambda_k * np.log1p(k))
        up = rng.random(old.shape, np.float32) * (1 + np.exp(-field)) < 1
        flips = (up != (old > 0)) & (k > 0) & (dataset.anchors[here] == 0)[:, None]
        spins[here] *= 1 - 2 * flips.view(np.int8)
        metrics.append((old.mean(axis=0), size[here] @ old / len(here), flips.mean(axis=0)))
    return metrics


def numpy_dmodd(dataset, rule, replicates, seed=0):
    """Euler–Maruyama in 32-bit NumPy, with a fine lookup table, which beats `np.interp`."""
    rng, grid = np.random.default_rng(seed), np.linspace(-6, 6, 8192)
    drift = rule.drift_at(grid).astype(np.float32)
    spread = np.sqrt(2 * rule.diffusion_at(grid)).astype(np.float32)
    x = np.repeat(dataset.starting_x().astype(np.float32)[:, None], replicates, axis=1)
    metrics = []
    for step in range(dataset.n_steps - 1):
        here = np.flatnonzero((dataset.spins[step] != 0) & (dataset.anchors == 0))
        old = x[here]
        cell = ((old + 6) * np.float32(8191 / 12) + 0.5).astype(np.intp).clip(0, 8191)
        x[here] = new = (
            old + drift[cell] + spread[cell] * rng.standard_normal(old.shape, np.float32)
        )
        metrics.append((np.sign(new).mean(axis=0), new.mean(axis=0), (new * old < 0).mean(axis=0)))
    return metrics


class PlainUser(mesa.Agent):
    """A user who holds their own state, and loops over their neighbours."""

    def __init__(self, model, x, anchor):
        super().__init__(model)
        self.spin = self.next_spin = 1 if x > 0 else -1
        self.anchor, self.ties = anchor, []

    def step(self):
        k = sum(weight for _, weight in self.ties)
        if k and not self.anchor:
            model, u = self.model, sum(other.spin * weight for other, weight in self.ties) / k
            field = model.h + model.beta * u + model.lambda_k * self.spin * math.log1p(k)
            self.next_spin = 1 if self.random.random() * (1 + math.exp(-field)) < 1 else -1

    def advance(self):
        self.model.flips += self.spin != self.next_spin
        self.spin = self.next_spin


class PlainModel(mesa.Model):
    """M4 with one Python object a user."""

    def __init__(self, dataset, h=0.0, beta=2.7, lambda_k=0.95, rng=None):
        super().__init__(rng=rng)
        self.dataset, self.h, self.beta, self.lambda_k = dataset, h, beta, lambda_k
        pairs = zip(dataset.starting_x().tolist(), dataset.anchors.tolist(), strict=True)
        self.users = [PlainUser(self, x, anchor) for x, anchor in pairs]
        self.week = self.flips = 0
        reporters = {
            "magnetization": lambda model: model.here.agg("spin", np.mean),
            "flips": "flips",
        }
        self.datacollector = mesa.DataCollector(reporters)

    def step(self):
        present = (self.dataset.spins[self.week] != 0).tolist()
        starts, others, weights = (part.tolist() for part in self.dataset.network.arrays(self.week))
        rows = [row for row, here in enumerate(present) if here]
        for row in rows:
            ties = range(starts[row], starts[row + 1])
            self.users[row].ties = [
                (self.users[others[t]], weights[t]) for t in ties if present[others[t]]
            ]
        self.here = mesa.agent.AgentSet([self.users[row] for row in rows], self.random)
        self.flips = 0
        self.here.do("step")
        self.here.do("advance")
        self.datacollector.collect(self)
        self.week += 1
        self.running = self.week < self.dataset.n_steps - 1
