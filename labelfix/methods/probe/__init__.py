"""The default method: closed-form, leave-one-out classifiers on frozen features."""
