"""The compiled engine. Up to 64 replicates advance side by side, one to a lane."""
