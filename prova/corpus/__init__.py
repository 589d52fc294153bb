"""Data directories and their audio."""
