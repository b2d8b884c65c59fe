"""Simulated emitters, paths and receivers, for the demo, the tests and the benchmarks."""
