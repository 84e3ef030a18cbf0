"""The dataset: a temporal network with opinions, and its folder on disk."""
