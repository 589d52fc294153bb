from prova.cli.options import Changes, ConfigFile, Dev, Language, Lms, ModelName, Out, TeacherName


def tune(
    model: ModelName,
    out: Out,
    dev: Dev,
    lm: Lms = None,
    language: Language = None,
    config: ConfigFile = None,
    changes: Changes = None,
    teacher: TeacherName = None,
) -> None:
    """Give a model LMs, decoding weights and a calibrator fitted on dev, and save it in OUT.

    For a model that was trained without --dev, its training speech can serve as dev.
    """
    from prova.config import load_config
    from prova.corpus.data import Dataset
    from prova.libraries import require_libraries
    from prova.lm.query import LanguageModel
    from prova.recognition.model import Model
    from prova.recognition.tune import tune

    require_libraries()
    settings, data = load_config(config, changes or (), teacher), Dataset.load(dev)
    language = language or settings.teacher(teacher).language
    lms, opened = list(map(LanguageModel, lm or ())), Model.open(model, language, data.profile)
    tune(opened, data, out, lms, opened.config.search.overridden(settings.search), settings.calibrate)
