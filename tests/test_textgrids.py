"""TextGrids are read as Praat reads them."""

import random

import parselmouth
import pytest
from parselmouth.praat import call
from support import write

from prova.errors import InputError
from prova.io.textgrid import read_textgrid
from prova.io.trigraphs import from_trigraphs

FORMATS = ["text file", "short text file", "chronological text file", "binary file"]
AWKWARD = ['"', '""', " ", "\n", "!", "item [", "intervals [2]:", 'text = "', "<exists>", "5e-05", "\\ng", "\\sw", "\\"]
LETTERS = {"ascii": "abc", "latin-1": "aéñþÐ¿", "utf-8": "aŋọ̀日𝒂", "utf-16-be": "aŋọ̀日𝒂", "utf-16-le": "aŋé"}


def random_grid(draw, letters):
    def label():
        return "".join(draw.choice(draw.choice([AWKWARD, letters])) for _ in range(draw.randrange(6)))

    start, names = draw.choice([0, -1.5, 12.25]), [f"t{n}" for n in range(draw.randint(1, 4))]
    points = [name for name in names if draw.random() < 0.3]
    grid = parselmouth.TextGrid(start, start + 100, names, points)
    for tier, name in enumerate(names, 1):
        call(grid, "Set tier name", tier, draw.choice(["same", label().replace("\n", "")]))
        times = sorted({start + 100 * draw.random() ** draw.choice([1, 6]) + 1e-5 for _ in range(draw.randrange(6))})
        for time in times:
            call(grid, "Insert point", tier, time, label()) if name in points else call(
                grid, "Insert boundary", tier, time
            )
        for interval in range(0 if name in points else len(times) + 1):
            call(grid, "Set interval text", tier, interval + 1, label())
    return grid


def as_praat_reads(path):
    grid, tiers = parselmouth.read(str(path)), []
    call(grid, "Convert to Unicode")
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        count = call(grid, "Get number of intervals", tier) if call(grid, "Is interval tier", tier) else 0
        intervals = [
            [call(grid, f"Get {what} of interval", tier, n + 1) for what in ("start time", "end time", "label")]
            for n in range(count)
        ]
        labelled = [(start, end, " ".join(text.split())) for start, end, text in intervals if text.strip()]
        tiers.append((from_trigraphs(call(grid, "Get tier name", tier)), labelled))
    return tiers


def as_prova_reads(path):
    return [(t.name, [(one.start, one.end, one.text) for one in t.annotations]) for t in read_textgrid(path).tiers]


@pytest.mark.parametrize("encoding", LETTERS)
@pytest.mark.parametrize("form", FORMATS)
def test_random_textgrids_agree_with_praat(tmp_path, form, encoding):
    path = tmp_path / "a.TextGrid"
    for seed in range(12):
        draw = random.Random(f"{form} {encoding} {seed}")
        call(random_grid(draw, LETTERS[encoding]), f"Save as {form}", str(path))
        if form != "binary file":
            saved = path.read_bytes()
            text = saved.decode("utf-16" if saved.startswith(b"\xfe\xff") else "utf-8")
            text = draw.choice([text, text.rstrip(), text.replace("\n", "\r\n")])
            path.write_bytes(("\ufeff" * ("16" in encoding) + text).encode(encoding))
        assert as_prova_reads(path) == as_praat_reads(path), seed


def test_every_trigraph_is_what_praat_makes_of_it():
    symbols = [chr(code) for code in range(32, 127)]
    text = "\n\n".join(f"\\{first}{second}" for first in symbols for second in symbols)
    grid = parselmouth.TextGrid(0, 1, ["said"], [])
    call(grid, "Set interval text", 1, 1, text)
    call(grid, "Convert to Unicode")
    assert from_trigraphs(text) == call(grid, "Get label of interval", 1, 1)


@pytest.mark.parametrize("head", ['"ooTextFile"\n"TextGrid"', 'File type = "ooTextFile short"\n"TextGrid"'])
def test_a_textgrid_written_by_hand_with_comments(tmp_path, head):
    lines = [
        '0 2 ! the "domain", 2 s',
        "<exists> 1 tier",
        '"IntervalTier" "t" 0 2',
        "2 intervals",
        '0 1/2 "a" 50% 2 "b"',
    ]
    path = write(tmp_path / "a.TextGrid", head, *lines)
    assert as_prova_reads(path) == as_praat_reads(path) == [("t", [(0, 0.5, "a"), (0.5, 2, "b")])]


@pytest.mark.parametrize(
    ("intervals", "named"),
    [
        ('2 0 1 "a"', "it ends where"),
        ('1 0 1 "a" 1 2 "b"', "more labels"),
        ('1 0 "a"', "line 4"),
        ('1 0 1 "a', "quote"),
    ],
)
def test_a_damaged_textgrid_is_refused_and_loses_no_label(tmp_path, intervals, named):
    path = write(
        tmp_path / "a.TextGrid", '"ooTextFile"', '"TextGrid"', '0 2 <exists> 1 "IntervalTier" "t" 0 2', intervals
    )
    with pytest.raises(InputError, match=named):
        read_textgrid(path)
