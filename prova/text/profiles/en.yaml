# English
code: en
aliases: [eng]
hyphen: split
