"""The model directory, the recognisers and rescorers built from it, tuning and decoding."""
