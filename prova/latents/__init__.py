"""Dialect, register and code-switching as latent variables, in the network and in rescoring."""
