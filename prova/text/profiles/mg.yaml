# Malagasy. Apostrophes and hyphens are inside words: amin'ny, isan-jato.
code: mg
aliases: [mlg, plt]
replace:
  " @ ": " amin'ny "
  "\u02bc": "'"  # the modifier letter is only another way to type an apostrophe
sounds:
  phones: {ao: o, ô: o, "[oò]": u, "[yỳ]": i, j: d z, "n\u0308|ñ|gn": ŋ, "n(?=[gk])": ŋ, h: ""}
  onsets: [b, d, f, g, h, j, k, l, m, "n", p, r, s, t, v, z, dr, tr, ts, mb, mp, nd, ndr, ng, nj, nk, nt, ntr, nts, gn]
  nuclei: aeioy
  dialects:
    - ["n\u0308|ñ|gn", "n"]
    - ["(?<=..)(ts[ey]|tr[ey])$", tra]
    - ["(?<=..)([kn])[ey]$", "\\1a"]
    - [e$, "y"]
    - ["l(?=[iy])", d]
    - ["t(?=[iy])", ts]
