from typing import Annotated

import typer

from prova.cli.options import Beam, Greedy, Language, ModelName, NBestSize, Out, ShardOption, Speech


def decode(
    model: ModelName,
    input: Speech,  # noqa: A002 (Typer shows this name)
    out: Out,
    language: Language = None,
    greedy: Greedy = False,
    beam: Beam = None,
    nbest: NBestSize = None,
    shard: ShardOption = None,
    subtitles: Annotated[
        bool | None, typer.Option(help="Write SRT, VTT and ELAN files; by default, unless INPUT is a data directory.")
    ] = None,
) -> None:
    """Transcribe speech into OUT/text, OUT/ctm, OUT/nbest and OUT/subtitles."""
    from prova.corpus.data import Dataset
    from prova.jobs.shards import Shard
    from prova.prep.prepare import is_data_directory
    from prova.recognition.decode import decode
    from prova.recognition.teach import open_for

    part = Shard.parse(shard)
    recogniser, speech = open_for(model, input, language)
    if subtitles is None:
        subtitles = not (is_data_directory(input) or (input / "wav.scp").is_file())
    decode(recogniser, Dataset.of(speech), out, recogniser.config.search.changed(beam, nbest, greedy), part, subtitles)
