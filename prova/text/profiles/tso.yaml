# Xitsonga.
code: tso
aliases: [ts]
