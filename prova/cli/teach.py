from typing import Annotated

import typer

from prova.cli.options import Beam, Language, ModelName, NBestSize, Out, ShardOption, Speech


def teach(
    model: ModelName,
    data: Speech,
    out: Out,
    language: Language = None,
    beam: Beam = None,
    nbest: NBestSize = None,
    lm: Annotated[bool, typer.Option(help="Whether to fuse the model's LMs.")] = True,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Decode the model's training speech with the folds that left it out.")
    ] = False,
    shard: ShardOption = None,
) -> None:
    """Write a model's scored n-best lists as compressed k2 lattices."""
    from prova.jobs.shards import Shard
    from prova.recognition.teach import open_for, teach

    part = Shard.parse(shard)
    teacher, speech = open_for(model, data, language)
    teacher = teacher.out_of_fold() if held_out else teacher
    search = teacher.config.search.changed(beam, nbest)
    teach(teacher, speech, out, search if lm else search.without_lms(), part, skipping=True)
