"""Rescoring switched words with a second acoustic model, which knows the embedded language."""
