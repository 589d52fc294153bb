"""The one training loop, with its examples, losses and hooks."""
