"""A person's review of a run: the queue that learns, the audit and the local server."""
