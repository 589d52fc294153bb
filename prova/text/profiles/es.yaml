# Spanish
code: es
aliases: [spa]
sounds:
  phones:
    ch: t ʃ
    ll: j
    rr: r
    ñ: ɲ
    qu: k
    "gu(?=[eiéí])": g
    "g(?=[eiéí])|j": x
    "c(?=[eiéí])|z": s
    c: k
    v: b
    x: k s
    h: ""
    "[iy](?=[aeouáéóú])": j
    "[uü](?=[aeioáéíó])": w
    "y": i
