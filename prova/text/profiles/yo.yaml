# Yoruba. Tone marks and underdots are kept; a line below is another way to type the dot.
code: yo
aliases: [yor]
replace:
  "\u0329": "\u0323"
tones: {"\u0301": high, "\u0300": low, "\u0304": mid, "": mid}
vowels: aeiou
