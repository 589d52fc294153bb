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
) -> None:
    """Transcribe speech into OUT/text, OUT/ctm and OUT/nbest."""
    from prova.recognition.decode import decode
    from prova.recognition.teach import Shard, open_for

    part = Shard.parse(shard) if shard else None
    recogniser, speech = open_for(model, input, language)
    decode(recogniser, speech, out, recogniser.card.search.changed(beam, nbest, greedy), part)
