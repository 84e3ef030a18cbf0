"""A sweep's folder, which survives a kill at any moment."""
