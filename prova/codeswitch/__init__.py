"""Code-switching: tagging embedded words, mining near-misses, and the losses that use them."""
