"""The classic rules against NDlib (`pip install ndlib six`), for each update of one user.

NDlib changes one user, or one group, in an iteration of its voter and majority models. It has no
noisy voter or DeGroot, so those stand beside its nearest model.
"""

import time

import ndlib.models.ModelConfig as config
import ndlib.models.opinions as ndlib
import networkx as nx
import numpy as np
from timing import best_of, compare

import swaysim

USERS, STEPS = 20_000, 50
# Our rule, NDlib's model, its parameters, and the users that one of its iterations updates.
PAIRS = [
    ("voter", "VoterModel", {}, 1),
    ("noisy_voter", "VoterModel", {}, 1),
    ("majority", "MajorityRuleModel", {"q": 7}, 7),
    ("degroot", "FJModel", {}, USERS),
    ("friedkin_johnsen", "FJModel", {}, USERS),
    ("hegselmann_krause", "HKModel", {"epsilon": 0.5}, USERS),
]


def ndlib_seconds_per_update(graph, name, parameters, updates):
    model, settings = getattr(ndlib, name)(graph), config.Configuration()
    for key, value in ({"fraction_infected": 0.5} | parameters).items():
        settings.add_model_parameter(key, value)
    model.set_initial_status(settings)
    model.iteration(node_status=False)  # the first one only reports the initial state
    start, iterations = time.perf_counter(), 0
    while time.perf_counter() - start < 1:
        model.iteration(node_status=False)
        iterations += 1
    return (time.perf_counter() - start) / (iterations * updates)


graph = nx.barabasi_albert_graph(USERS, 3, seed=1)
dataset = swaysim.from_networkx(graph, np.random.default_rng(1).uniform(-1, 1, USERS))
for name, peer, parameters, updates in PAIRS:
    theirs = ndlib_seconds_per_update(graph, peer, parameters, updates) * 1e6
    for replicates in (1, 64):
        table = {"dataset": dataset, "rule": name, "steps": STEPS + 1, "replicates": replicates}
        ours = best_of(lambda table=table: swaysim.run(table).trajectories)
        ours *= 1e6 / (USERS * STEPS * replicates)
        compare(f"{name}, a million updates, {replicates} at once", ours, peer, theirs, 100)
