# How the language is written: docs/data.md has the keys.
code: und
