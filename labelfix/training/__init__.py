"""The one training loop: devices, precision, checkpoints and ranks."""
