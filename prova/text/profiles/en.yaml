# English
code: en
aliases: [eng]
hyphen: split
replace:
  "\u02bc": "'"  # the modifier letter is only another way to type an apostrophe
sounds:
  phones:
    "[ts]ion": ʃ e n
    ture: t ʃ e r
    "igh|i(?=[^aeiou]e[sd]?$|nd$|ld$)|(?<=^[^aeiou])y$": a i
    "a(?=[^aeiour]e[sd]?$|tion)|a[iy]|eigh": e i
    "o(?=[^aeiour]e[sd]?$|ld|$)|oa|ow$": o u
    "ee|ea|ie|ey$|(?<=^[bhmw])e$|(?<=^sh)e$": i
    "oo|ew|ue|ou(?=ld)": u
    "ough|a[uw]|(?<=w)a|a(?=ll)": o
    "o[uw]": a u
    "o[iy]": o i
    "[iu]r(?![aeiou])": e r
    "(?<=[td])ed$": i d
    "(?<=...)e(?=[sd]?$)|(?<=[aeiou].)e$": ""
    "u(?=[^aeiou]{2}|[^aeiou]$)": a
    "y(?=[aeiou])": j
    "y": i
    t?ch: t ʃ
    sh: ʃ
    th: θ
    ph: f
    wh: w
    "^wr": r
    "^kn": "n"
    "ng$|n(?=[gk])": ŋ
    gh: ""
    qu: k w
    "d?g(?=[ey])|j": d ʒ
    "s?c(?=[eiy])|ss": s
    "cc?k?": k
    x: k s
    "(?<=[aeiou])s(?=[aeiou])|(?<=[bdeglmnrvwy])s$": z
    "b(?=b)|d(?=d)|f(?=f)|g(?=g)|l(?=l)|m(?=m)|n(?=n)|p(?=p)|r(?=r)|t(?=t)": ""
