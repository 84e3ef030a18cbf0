"""Elementary functions on lanes, accurate to about one part in a million."""

import math

from swaysim.abm.engine.lanes import Lanes, bits_of, from_bits, inlined, to_float, where

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's low bits


@inlined
def clip(x: Lanes, low: float, high: float) -> Lanes:
    """x limited to a range. NaN becomes `low`, so a clipped value is always a safe index."""
    x = where(x > low, x, low)
    return where(x < high, x, high)


@inlined
def magnitude(x: Lanes) -> Lanes:
    """|x|."""
    return from_bits(bits_of(x) & 0x7FFFFFFF)


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x for |x| < 80, as 2^n e^r with |r| ≤ ln(2) / 2."""
    rounded = x * (1 / _LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN2
    square = r * r
    tail = 1 / 24 + r * (1 / 120) + square * (1 / 720)
    series = (1 + r) + square * ((1 / 2 + r * (1 / 6)) + square * tail)
    return from_bits(bits_of(series) + (bits_of(rounded) << 23))


@inlined
def log_ratio(a: Lanes, b: Lanes) -> Lanes:
    """ln(a / b) for positive a and b, as n ln 2 + ln m with m within about √2 of 1."""
    exponent = (bits_of(a) - bits_of(b) + 0x400000) & 0xFF800000
    scaled = from_bits(bits_of(b) + exponent)
    z = (a - scaled) / (a + scaled)
    square = z * z
    series = z * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return to_float(exponent) * (_LN2 / 2**23) + series


@inlined
def sin(x: Lanes) -> Lanes:
    """sin x for |x| ≤ π/2."""
    square = x * x
    tail = 1 / 120 + square * (-1 / 5040 + square * (1 / 362880 - square * (1 / 39916800)))
    return x * (1 + square * (-1 / 6 + square * tail))
