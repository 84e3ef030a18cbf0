"""The report sections on real change and on forecasts."""
