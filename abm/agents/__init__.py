"""The Mesa face of the engine: a model, and users as agents."""
