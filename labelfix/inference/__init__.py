"""From evidence and labels to a posterior and verdicts. docs/method.md has the equations."""
