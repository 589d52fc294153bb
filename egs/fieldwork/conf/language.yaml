# How the language is written: docs/text.md has the keys.
code: und
