"""A language's text: profiles, normalisation, CTC units, tags and sounds."""
