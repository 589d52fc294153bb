"""Error rates, their intervals and tests of significance."""
