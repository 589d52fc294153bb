"""Speech recognisers for languages with little transcribed speech."""

import os

# By default torch's threads spin for milliseconds while they wait for each other. When another program
# holds one of the cores, that makes training tens of times slower. It must be set before torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

__version__ = "0.1.0"
