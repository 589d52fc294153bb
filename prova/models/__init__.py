"""Acoustic models: backbones, the trained network, its conditioning modules and the feature cache."""
