"""Benchmarks beside the peers. docs/performance.md and docs/accuracy.md give the commands."""
