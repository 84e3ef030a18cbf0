"""The papers' readout: biased walks, skip-gram, supervised UMAP and alignment."""
