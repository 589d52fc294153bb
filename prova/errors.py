"""The one exception that is shown to users without a traceback."""


class InputError(Exception):
    """Something the user can fix. The message names the file or utterance, and the remedy."""


def first_line(error: BaseException) -> str:
    """What a library said went wrong, short enough to quote inside an `InputError`."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
