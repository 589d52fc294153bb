# Kinyarwanda. An apostrophe marks an elided vowel inside a word.
code: rw
aliases: [kin]
