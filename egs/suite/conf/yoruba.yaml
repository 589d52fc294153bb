# Yoruba as this corpus writes it. It marks no tone on a dotted vowel, so the LMs' text must not either.
code: yo
aliases: [yor]
replace: {"\u0329": "\u0323", "ẹ\u0301": ẹ, "ẹ\u0300": ẹ, "ọ\u0301": ọ, "ọ\u0300": ọ}
tones: {"\u0301": high, "\u0300": low, "\u0304": mid, "": mid}
vowels: aeiou
