"""Generate the demo's corpus: invented Malagasy-like sentences, spoken by espeak-ng in several voices.

Run `python tools/generators/make_demo.py egs/demo/corpus`. espeak-ng has no Malagasy, so its Indonesian rules
read a respelling. The speech is synthetic, and the sentences need not be good Malagasy.
"""

import io
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 22_050  # espeak-ng's
WORDS = {
    "verb": """hinana sotro vidy jery tady karakara petraka anatra tondra tahiry tazona araka
        anao amboatra angalatra itondra anasa amaky anoratra andrahoa amboly angataka""",
    "noun": """vary rano trano omby akoho trondro mofo lamba boky taratasy hazo vato voasary akondro ronono sira
        tantely kitapo satroka kiraro lakana sarety vilany lovia antsy angady tsihy harona voninkazo katsaka
        mangahazo ovy tsaramaso hena atody siramamy savony labozia varavarana latabatra seza fandriana""",
    "person": """ankizy vehivavy lehilahy mpianatra mpampianatra mpamboly mpanjono mpivarotra dokotera zaza
        reny ray vahiny namana mpihira mpiasa zoky zandry renibe dadabe tovolahy tovovavy""",
    "quality": """tsara ratsy lehibe kely vaovao tranainy fotsy mainty mena maitso mavo manga mafana mangatsiaka
        mavesatra maivana lafo mora madio maloto lava fohy mamy masaka""",
    "place": "tsena tanàna sekoly ala saha lakozia tokotany renirano tendrombohitra tanimbary làlana moron-dranomasina",
    "time": "androany omaly rahampitso izao isan'andro isan-kerinandro matetika indraindray maraina hariva",
    "number": "iray roa telo efatra dimy enina fito valo sivy folo",
}
PATTERNS = (
    "{verb} {noun} {quality} ny {person} {time}",
    "{verb} {noun} {number} any amin'ny {place} ny {person}",
    "tsy {verb} ny {noun} sy ny {noun} ilay {person}",
    "{quality} ny {noun} fa {quality} kosa ny {noun}",
    "ny {person} no {verb} {noun} ho an'ny {person}",
    "misy {noun} {quality} {number} eo amin'ny {place}",
    "{verb} {noun} izy ireo rehefa tonga ny {person}",
    "nahoana ny {person} no {verb} {noun} {time}",
)
# Split, then each voice with its number of sentences. Only the first voice is ever transcribed for training.
UNHEARD = ("f2", "m4", "f4", "m7")
SPLITS = {
    "train": {"m1": 60},
    "dev": dict.fromkeys(UNHEARD, 12),
    "test": dict.fromkeys(UNHEARD, 12),
    "pool": dict.fromkeys(("m1", *UNHEARD), 40),
}
TEXT_SENTENCES = 150  # few, so that the LM leaves something for self-training to learn


def sentences(draw: random.Random) -> Iterator[str]:
    """Distinct sentences, without end."""

    def word(match: re.Match[str]) -> str:
        root = draw.choice(WORDS[match[1]].split())
        if match[1] != "verb":
            return root
        return draw.choice("mnh") + (root if root[0] in "aeiou" else f"i{root}")  # present, past or future

    seen = set()
    while True:
        if (sentence := re.sub(r"\{(\w+)\}", word, draw.choice(PATTERNS))) not in seen:
            seen.add(sentence)
            yield sentence


def speak(sentence: str, voice: str, draw: random.Random, haste: int = 0) -> np.ndarray:
    spelled = sentence.translate(str.maketrans({"o": "u", "y": "i", "à": "a", "'": "", "-": "", "j": "dz"}))
    prosody = ["-s", str(haste + draw.randint(150, 195)), "-p", str(draw.randint(35, 65))]
    wave = subprocess.run(
        ["espeak-ng", "-v", f"id+{voice}", *prosody, "--stdout", spelled], capture_output=True, check=True
    )
    samples, rate = soundfile.read(io.BytesIO(wave.stdout), dtype="float32")
    assert rate == RATE
    level = draw.uniform(0.005, 0.03) if voice in UNHEARD else 0.002
    noise = np.random.default_rng(draw.getrandbits(32)).normal(0, level, len(samples))
    return np.asarray(0.8 * samples + noise, np.float32)


def write_opus(path: Path, samples: np.ndarray) -> None:
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=16_000, layout="mono", bit_rate=16_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def main(out: Path) -> None:
    draw = random.Random(0)
    supply = sentences(draw)
    for folder in ("audio", "text"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    rows = ["id\tpath\tstart\tend\tsplit\tspeaker\tsentence"]
    for split, voices in SPLITS.items():
        for voice, count in voices.items():
            path, clips, start = f"audio/synthetic-{split}-{voice}.opus", [], 0
            for number in range(count):
                clips.append(speak(sentence := next(supply), voice, draw))
                times = f"{start / RATE:.2f}\t{int(100 * (start := start + len(clips[-1])) / RATE) / 100:.2f}"
                rows.append(
                    f"{voice}-{split}-{number:03d}\t{path}\t{times}\t{split}\t{voice}\t{sentence * (split != 'pool')}"
                )
            write_opus(out / path, np.concatenate(clips))
    (out / "utterances.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    text = [next(supply) for _ in range(TEXT_SENTENCES)]
    (out / "text" / "sentences.txt").write_text("\n".join(text) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
