# Sesotho.
code: sot
aliases: [st]
family: Sotho-Tswana
