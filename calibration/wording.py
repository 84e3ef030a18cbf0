"""Numbers and names as the findings write them."""

from collections.abc import Iterable


def listed(items: Iterable[object]) -> str:
    """Items as `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(n: int, noun: str) -> str:
    """`1 flip`, or `1,200 flips`."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def symbol(parameter: str) -> str:
    """A parameter as the papers write it, such as `β+` for `beta_plus`."""
    stem, _, rest = parameter.partition("_")
    suffix = {"": "", "plus": "+", "minus": "−"}.get(rest, f"_{rest}")
    return {"beta": "β", "lambda": "λ", "gamma": "γ"}.get(stem, stem) + suffix


def percent(share: float) -> str:
    """A share with two or three significant digits. An estimate below zero reads as 0%."""
    if 0 < share < 1e-5:
        return "under 0.001%"
    return f"{100 * max(0, share):.{3 if share >= 0.0995 else 2}g}%"
