"""The live app. It draws what `scenarios/live` works out, and computes no statistic itself."""
