"""The CI gate: baselines, the test of new rows, and the rules."""
