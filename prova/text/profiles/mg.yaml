# Malagasy. Apostrophes and hyphens are inside words: amin'ny, isan-jato.
code: mg
aliases: [mlg, plt]
replace:
  " @ ": " amin'ny "
