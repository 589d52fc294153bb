from prova.cli.options import Beam, Language, ModelName, NBestSize, Out, ShardOption, Speech


def teach(
    model: ModelName,
    data: Speech,
    out: Out,
    language: Language = None,
    beam: Beam = None,
    nbest: NBestSize = None,
    shard: ShardOption = None,
) -> None:
    """Write a model's scored n-best lists as compressed k2 lattices."""
    from prova.recognition.teach import Shard, open_for, teach

    part = Shard.parse(shard) if shard else None
    teacher, speech = open_for(model, data, language)
    teach(teacher, speech, out, teacher.card.search.changed(beam, nbest), part)
