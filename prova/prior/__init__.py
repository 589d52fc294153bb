"""The typological prior: a language model that borrows text from related languages."""
