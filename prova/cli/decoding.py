"""Commands that transcribe speech and measure the result."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options
from prova.errors import InputError
from prova.io.progress import say


def decode(
    model: options.ModelName,
    input: Annotated[  # noqa: A002 (Typer shows this name)
        Path, typer.Argument(help="A data directory; an audio file, an ELAN file or a TextGrid; or a folder of those.")
    ],
    out: options.Out,
    language: options.Language = None,
    greedy: options.Greedy = False,
    beam: options.Beam = None,
    nbest: options.NBestSize = None,
    shard: options.ShardOption = None,
    subtitles: Annotated[
        bool | None, typer.Option(help="Write SRT, VTT and ELAN files; by default, unless INPUT is a data directory.")
    ] = None,
    text_tier: options.TextTiers = None,
    fill: Annotated[
        bool, typer.Option(help="Fill in a folder's annotation files, or transcribe its recordings whole.")
    ] = True,
) -> None:
    """Transcribe speech into OUT/text, OUT/ctm, OUT/nbest and OUT/subtitles.

    Of an ELAN file or a TextGrid, the empty annotations are transcribed, into a copy in OUT/subtitles.
    """
    from prova.corpus.data import Dataset
    from prova.prep.prepare import is_data_directory, open_speech
    from prova.recognition.decode import decode
    from prova.recognition.fill import open_to_fill
    from prova.recognition.model import Model
    from prova.text.profile import load_profile

    profile = load_profile(language)
    loose = not (is_data_directory(input) or (input / "wav.scp").is_file())
    if text_tier and not (loose and fill):
        raise InputError("--text-tier names a tier to fill in; leave it out for a data directory, or with --no-fill")
    found = open_to_fill(input, out, text_tier or (), profile) if loose and (fill or input.is_file()) else None
    speech, filling = found or (open_speech(input, profile), [])
    recogniser = Model.open(model, language, speech.profile)
    search = recogniser.config.search.changed(beam, nbest, greedy)
    decode(recogniser, Dataset.of(speech), out, search, shard, loose if subtitles is None else subtitles, filling)


def score(
    ref: Annotated[Path, typer.Argument(help="References: a Kaldi text file, or a data directory.")],
    hyps: Annotated[
        list[Path], typer.Argument(metavar="HYP...", help="Hypotheses. Further ones are compared with the first.")
    ],
    mode: Annotated[
        Literal["strict", "all", "present"], typer.Option(help="A missing hypothesis is an error, empty, or skipped.")
    ] = "strict",
    language: Annotated[
        str | None, typer.Option(help="Normalise both sides by this code or profile; by default, a decode's own.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Compare the words as written, even those of a decode.")] = False,
    utt2spk: Annotated[Path | None, typer.Option(help="Speakers; by default those of a data directory.")] = None,
    per_speaker: Annotated[bool, typer.Option("--per-speaker", help="Print each speaker's WER too.")] = False,
    bootstrap: Annotated[
        Literal["utterance", "speaker"] | None, typer.Option(help="Add 95% intervals, resampling these.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write alignments, commonest errors, trn files and JSON here.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(help="Add a table by this field, or speaker, length or embedded. Repeatable.")
    ] = None,
    also: Annotated[
        list[str] | None, typer.Option(metavar="REF=HYP", help="Another test set for that table. Repeatable.")
    ] = None,
    drop_marks: options.DropMarks = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Print the word and character error rates of HYP against REF."""
    from prova.scoring.details import write_details
    from prova.scoring.score import decoded_language, normalisation_notices, score_files
    from prova.scoring.summary import summarise

    if out and len(hyps) > 1:
        raise InputError("--out holds one system's details; give one HYP")
    if raw and language:
        raise InputError("--raw leaves words as written and --language normalises them; give one of the two")

    def rules(*decodes: Path) -> str | None:
        return language or (None if raw else decoded_language(decodes))

    scores = [(str(hyp), score_files(ref, hyp, mode, rules(*hyps), utt2spk, drop_marks)) for hyp in hyps]
    for notice in normalisation_notices(ref, used, bool(language)) if (used := rules(*hyps)) else ():
        say(notice)
    lines, record = summarise(scores, bootstrap, per_speaker)
    if by or also:
        from prova.corpus.data import Dataset
        from prova.io.markdown import table
        from prova.scoring.strata import strata_records, strata_rows

        pairs = [(Path(left), Path(right)) for left, _, right in (one.partition("=") for one in also or ()) if right]
        if len(hyps) > 1 or len(pairs) < len(also or ()):
            raise InputError("a table of strata is of one system; give one HYP, and other sets as --also REF=HYP")
        sets = [(ref, scores[0][1])]
        sets += [(data, score_files(data, hyp, mode, rules(hyp), None, drop_marks)) for data, hyp in pairs]
        resample = bootstrap or "utterance"
        record["strata"] = [
            row for path, own in sets for row in strata_records(own, Dataset.load(path), by or (), resample)
        ]
        lines += ["", *list(table(*strata_rows(record["strata"])))[:-1]]
        lines += [f"{path}: {caution}" for path, own in sets[1:] for caution in own.cautions()]
    if out:
        write_details(scores[0][1], out)
    typer.echo(json.dumps(record, ensure_ascii=False, indent=1) if as_json else "\n".join(lines))


def report(
    recipe: options.Recipe,
    out: Annotated[Path, typer.Argument(help="The HTML file to write.")],
    by: Annotated[list[str] | None, typer.Option(help="A manifest field to stratify by. Repeatable.")] = None,
) -> None:
    """Write one self-contained page on how good a recipe's model is, what would help most, and where it errs."""
    from prova.report.page import write_report

    typer.echo("\n".join(write_report(recipe, out, by or ())))
