# Tshivenda, whose marks below and above a letter make other letters.
code: ven
aliases: [ve]
