"""Sizes past which swaysim refuses at once. Each is set well above real use."""

from swaysim.abm.errors import SwaysimError

LIMITS = {
    "users": 20_000_000,
    "steps": 10_000,
    "user-steps": 1_000_000_000,
    "replicates": 100_000,
    "result rows": 50_000_000,
    "added ties": 500_000_000,
    "cells": 1_000_000,
    "cell replicates": 100_000_000,
    "sweep rows": 10_000_000_000,
    "generated ties": 50_000_000,
}
# The engine sums weights and squares opinions in 32-bit floats.
MIN_WEIGHT, MAX_WEIGHT = 1e-12, 1e12
MAX_OPINION = 1e12


def check_limit(what: str, amount: float, fix: str = "") -> None:
    """Refuse an amount past its limit. `fix` tells the user what to change."""
    if amount > LIMITS[what]:
        raise SwaysimError(
            f"{amount:,.0f} {what} is past the limit of {LIMITS[what]:,}. {fix}".strip()
        )


def check_size(users: int, steps: int, fix: str = "") -> None:
    """Refuse a dataset that is too large, before anything is allocated for it."""
    check_limit("users", users, fix)
    check_limit("steps", steps, fix)
    check_limit("user-steps", users * steps, fix)
