"""Having a person correct transcripts, and taking the corrections back in."""
