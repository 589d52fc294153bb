"""Keyword search: finding words and phrases in untranscribed speech."""
