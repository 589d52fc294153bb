# Ecuadorian Kichwa, in its unified spelling.
code: qu
aliases: [que, qvi, qug]
sounds:
  phones: {ch: t ʃ, sh: ʃ, zh: ʒ, ll: ʒ, ñ: ɲ, "[hj]": x, "y(?![aiueo])": i, "y": j, "w(?![aiueo])": u, "[cq]": k}
