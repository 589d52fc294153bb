"""N-gram language models: estimating, querying and fusing them."""
