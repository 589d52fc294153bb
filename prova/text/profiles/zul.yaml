# isiZulu.
code: zul
aliases: [zu]
family: Nguni
