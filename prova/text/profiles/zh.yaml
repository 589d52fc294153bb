# Mandarin
code: zh
aliases: [cmn, zho]
sounds:
  pinyin: true
  phones:
    "zh|j": d ʒ
    "ch|q": t ʃ
    "sh|x": ʃ
    z: d z
    c: t s
    h: x
    ng: ŋ
    "yu|v|(?<=[jqx])u": "y"
    yi: i
    wu: u
    "y|i(?=[aeou])": j
    "u(?=[aeio])": w
    ao: a u
    "o(?=ng)": u
