"""The one exception that is shown to users without a traceback."""

MEMORY_REMEDY = (
    "stop other programs that use it, or choose a smaller backbone; in training, lower `train.longest` or raise "
    "`model.cut`"
)


class InputError(Exception):
    """Something the user can fix. The message names the file or utterance, and the remedy."""


def first_line(error: BaseException) -> str:
    """What a library said went wrong, short enough to quote inside an `InputError`."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def out_of_memory(error: BaseException) -> str | None:
    """Say which memory ran out, if that is what happened. Torch has a class for it only on CUDA."""
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        return "this machine's memory ran out"
    return "the GPU's memory ran out" if "out of memory" in str(error) or "ALLOC_FAILED" in str(error) else None
