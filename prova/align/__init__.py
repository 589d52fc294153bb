"""Aligning untimed transcripts with recordings of any length, for subtitles and for training data."""
