"""The two failures that reach the user as one line instead of a traceback."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the fix."""


class RunError(RuntimeError):
    """Work that had started could not go on. The message names the cause and what is kept."""


def quoted(value: object) -> str:
    """A user's value, short enough and plain enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
