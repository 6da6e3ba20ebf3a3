"""Real clients of the real processes, shared by the tests, the demo and the benchmarks."""
