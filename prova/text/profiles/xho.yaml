# isiXhosa.
code: xho
aliases: [xh]
family: Nguni
