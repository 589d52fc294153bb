# Vietnamese
code: vi
aliases: [vie]
sounds:
  unheard: "\u0300\u0301\u0303\u0309\u0323"
  phones:
    "ngh?": ŋ
    nh: ɲ
    "gi(?=[aăâeêoôơuư])|d|r": z
    "g(?=i)": z
    gh: g
    kh: x
    ph: f
    th: t
    ch$: k
    "ch|tr": t ʃ
    qu: k w
    "[cq]": k
    đ: d
    x: s
    "[âơ]": e
    ư: u
    "o(?=[aăe])|u(?=[yêâ])": w
    "(?<=[ae])o": u
    "y": i
