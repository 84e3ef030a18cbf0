"""Refusing a bad setting by its name."""

from numbers import Integral

from swaysim.abm.errors import SwaysimError


def check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    number = int(value) if isinstance(value, Integral) else None
    if number is None or number < least or (most is not None and number > most):
        end = "up" if most is None else f"to {most:,}"
        raise SwaysimError(f"The {name} must be a whole number from {least} {end}, not {value!r}.")
