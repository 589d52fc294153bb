"""Search algorithms, n-best lists, lattices and alignment."""
