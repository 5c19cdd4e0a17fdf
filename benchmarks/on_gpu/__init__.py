"""The parts of benchmarks/compare-gpu."""
