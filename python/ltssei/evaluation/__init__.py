"""Metrics, experiments, plots and the HTML report."""
