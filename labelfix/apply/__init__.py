"""From a run and decisions to a changed dataset, and back."""
