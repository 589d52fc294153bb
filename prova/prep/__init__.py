"""Importing corpora as data directories, and splitting them into sets."""
