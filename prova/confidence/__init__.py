"""Calibrated confidences for words and utterances."""
