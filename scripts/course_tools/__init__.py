"""The parts of scripts/course."""
