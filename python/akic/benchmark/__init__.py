"""Timing akic's own kernels. The benchmarks in the repository add the peers."""
