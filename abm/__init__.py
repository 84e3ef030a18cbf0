"""The world and how it moves: dataset, rules, keyed noise, kernels and the Mesa model."""
