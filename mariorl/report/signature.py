"""Recognising the files that `report` wrote, which are the only ones that it may replace."""

from pathlib import Path

MAKER = "mariorl report"
"""The maker's name in the metadata of a picture of learning curves."""

_SIGNATURES = (
    b"<title>mariorl: ",
    b"Software\0" + MAKER.encode(),
    f"<dc:title>{MAKER}</dc:title>".encode(),
    f"/Creator ({MAKER})".encode(),
)
_BYTES = 1024  # at the start of a page, a PNG or an SVG
_PDF_BYTES = 16_384  # at the end of a PDF


def is_report(path: Path) -> bool:
    """Whether the file is a report's page or picture. A table may have been edited, so never is."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if path.suffix.lower() == ".pdf":
            file.seek(max(path.stat().st_size - _PDF_BYTES, 0))
        header = file.read(_PDF_BYTES if path.suffix.lower() == ".pdf" else _BYTES)
    return any(signature in header for signature in _SIGNATURES)
