"""What `reference.py` runs in the interpreter of the `node2vec` package. Keep it to Python 3.12."""

import json
import sys

import numpy as np
from networkx import from_scipy_sparse_array
from node2vec import Node2Vec
from scipy.sparse import load_npz

if __name__ == "__main__":
    graph, (walks, fit) = from_scipy_sparse_array(load_npz(sys.argv[1])), json.loads(sys.argv[3])
    model = Node2Vec(graph, workers=1, quiet=True, **walks).fit(min_count=1, **fit)
    np.save(sys.argv[2], model.wv[[str(user) for user in range(len(graph))]])
