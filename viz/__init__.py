"""Figures, reports and the live app. Computes no statistic."""
