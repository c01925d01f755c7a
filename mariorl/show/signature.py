"""Recognising the files that `report` wrote, which are the only ones that it may replace."""

from pathlib import Path

PNG_SOFTWARE = "mariorl report"
"""The `Software` entry in the metadata of a PNG of learning curves."""

_SIGNATURES = (b"<title>mariorl: ", b"Software\0" + PNG_SOFTWARE.encode())
_HEADER_BYTES = 1024


def is_report(path: Path) -> bool:
    """Whether the file is a report's page or picture."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    return any(signature in header for signature in _SIGNATURES)
