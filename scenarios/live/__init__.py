"""A run that is watched and changed as it goes. Nothing here needs a browser."""
