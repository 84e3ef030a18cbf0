"""Classic synchronous rules."""
