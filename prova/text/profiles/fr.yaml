# French
code: fr
aliases: [fra]
replace:
  "\u02bc": "'"  # the modifier letter is only another way to type an apostrophe
sounds:
  phones:
    "^[cdjlmnst]?es$|^les$": e
    "^est$|^et$": e
    "(?<=..)es?$": ""
    "(?<=..)e[rz]$|ets?$": e
    "e?au|ô": o
    "oin(?![aeiouné])": w e n
    "o[iî]": w a
    "ou(?=[aeié])": w
    "o[uùû]": u
    "(?:eu|œu|œ)": ø
    "(?:[ae]?i|u|y)[nm](?![aeiouyéèênm])": e n
    "[ae][nm](?![aeiouyéèênm])": a n
    "om(?=[bp]|$)": o n
    "[ae][iî]|ay": e
    "(?<=[aeu])ill?e?|(?<=i)lle?": j
    "ti(?=on)": s j
    "i(?=[aeoéè])": j
    "[uû]": "y"
    "y": i
    ch: ʃ
    ph: f
    gn: ɲ
    qu?: k
    "gu(?=[eiéè])": g
    "g(?=[eiyéè])|j": ʒ
    "s?c(?=[eiyéè])|ç|ss": s
    "cc?k?": k
    "(?<=[aeiouyéè])s(?=[aeiouyéè])": z
    "[dtp]?[sx]$|[dtpz]$|h": ""
    x: k s
    "b(?=b)|d(?=d)|f(?=f)|l(?=l)|m(?=m)|n(?=n)|p(?=p)|r(?=r)|t(?=t)": ""
