from prova.cli.options import Data, Out, Restricted


def export(data: Data, out: Out, restricted: Restricted = False) -> None:
    """Write a data directory in Kaldi's layout, with its audio as WAV files."""
    from prova.corpus.data import Dataset
    from prova.corpus.export import export_kaldi
    from prova.corpus.licences import permitted

    export_kaldi(permitted(Dataset.load(data), restricted, "pass --restricted"), out)
