"""Tonal languages: pitch, adapters that are conditioned on it, and the curriculum."""
