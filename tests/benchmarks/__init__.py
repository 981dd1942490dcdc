"""Measurements of speed, memory and quality. `make bench` runs them; no test does."""
