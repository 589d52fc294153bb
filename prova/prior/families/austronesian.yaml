# Makes Indonesian, Malay, Tagalog and Cebuano text look Malagasy. It does not translate, and no linguist has checked it.
# A word in `words` is replaced whole. Any other loses its first matching prefix and suffix, has its root put through
# `sounds` in order, and gets the Malagasy affixes in their place. `spelling` then applies to the whole.
sounds:
  - ["ng(?=[aeiou]|$)|ny", "n"]
  - [ngg, ng]
  - ["h|['-]$", ""]
  - ["[td]$|r$", tra]
  - ["[kg]$", Ka]  # the capital keeps it from the next rule
  - [p$, Ka]
  - ["[mn]$", na]
  - ["[sl]$", ""]
  - ["(?<!n)k", h]
  - [K, k]
  - ["(?<=[aeiou])y(?=[aeiou])", z]
  - ["(?<!m)p", f]
  - ["(?<!m)b|w", v]
  - ["(?<!n)d", r]
  - [li, di]
  - ["ti|c", tsi]
  - [u, o]
  - ["y", i]
  - ["(?<=[aeio])r(?=[^aeio])|(?<=[aeio])[lsh](?=[^aeio])", ""]
spelling:
  - ["([aeio])\\1", "\\1"]
  - ["(?<=[mn])f", p]
  - ["(?<=m)v", b]
  - ["(?<=n)h", k]
  - ["(?<=n)r", dr]
  - ["(?<=n)l", d]
  - ["(?<=n)s", ts]
  - ["i(?=$|-)", "y"]
groups:
  - languages: [ind, msa, id, ms]
    words: {yang: izay, dan: sy, di: any, ke: any, ini: ity, itu: io, tidak: tsy, dengan: "amin'ny", pada: "amin'ny",
            untuk: "ho an'ny", dari: avy, dalam: ao, akan: ho, adalah: dia, ialah: dia, ada: misy, atau: na, juga: koa,
            mereka: izy ireo, dia: izy, ia: izy, saya: aho, kita: isika, kami: izahay, anda: ianao, tetapi: fa,
            bahwa: fa, bahawa: fa, jika: raha, karena: satria, kerana: satria, telah: efa, sudah: efa, orang: olona,
            semua: rehetra, seperti: toy ny, ketika: rehefa, apabila: rehefa, masih: mbola, satu: iray, para: ireo}
    prefixes: {memper: mamp, meng: man, meny: man, mem: mam, men: man, ber: mi, peng: fan, pem: fam, pen: fan, per: fi,
               ter: tafa, ke: faha, di: ""}
    suffixes: {nya: ny, ku: ko, kan: ina, an: ana}
  - languages: [tgl, fil, ceb, tl]
    words: {ang: ny, ng: ny, mga: ireo, sa: "amin'ny", at: sy, ug: sy, ay: dia, na: izay, nga: izay, hindi: tsy,
            dili: tsy, ko: aho, ako: aho, siya: izy, sila: izy ireo, ito: ity, kini: ity, o: na, kung: raha, si: i,
            ni: i, may: misy, adunay: misy, para: ho, ngunit: fa, apan: fa, dahil: satria, tungod: satria,
            lahat: rehetra, tanan: rehetra, isang: iray, usa: iray, tao: olona, tawo: olona, din: koa, usab: koa}
    prefixes: {magpa: mamp, nagpa: namp, maka: maha, naka: naha, mang: man, man: man, mam: mam, mag: mi, nag: ni,
               pang: fan, pan: fan, pag: fi, ika: faha, ka: ha, ma: ma}
    suffixes: {han: ana, hin: ina, an: ana, in: ina, "on": ina}
