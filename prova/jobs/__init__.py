"""Running jobs here or on Slurm, and dividing work among them."""
