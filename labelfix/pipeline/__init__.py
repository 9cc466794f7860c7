"""What several commands share: reading their inputs, running a method and finishing a run."""
