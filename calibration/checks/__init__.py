"""Whether opinions really change, rules that allow for noise, and forecasts."""
