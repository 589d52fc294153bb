# Setswana.
code: tsn
aliases: [tn]
family: Sotho-Tswana
