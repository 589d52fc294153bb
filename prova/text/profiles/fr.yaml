# French
code: fr
aliases: [fra]
