"""Numbers as people type them."""

import re
import unicodedata
from decimal import Decimal

from mariorl.errors import InputError, quoted

_COUNT = re.compile(
    r"((?:\d{1,3}(?:[_, ]\d{3})+|\d+)(?:\.\d+)?(?:e\+?\d{1,2})?) ?([km]?)", re.ASCII
)
_RATE = re.compile(r"(\d+\.?\d*(?:e-?\d{1,3})?|\.\d+) ?(%?)", re.ASCII)
_FACTORS = {"": 1, "k": 1_000, "m": 1_000_000}
_LONGEST = 40


def _plain(value: object) -> str:
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    return text if len(text) <= _LONGEST else ""


def count(value: object) -> int:
    """A whole number, from `1000000`, `1e6`, `1_000_000`, `1,000,000` or `1M`."""
    if match := _COUNT.fullmatch(_plain(value)):
        number = Decimal(re.sub("[_, ]", "", match[1])) * _FACTORS[match[2]]
        if number == number.to_integral_value():
            return int(number)
    raise InputError(f"{quoted(value)} is not a count: write a whole number, such as 20, 1e6 or 1M")


def rate(value: object) -> float:
    """A share from 0 to 1, from `0.9` or `90%`."""
    if match := _RATE.fullmatch(_plain(value)):
        share = Decimal(match[1]) / (100 if match[2] else 1)
        if share <= 1:
            return float(share)
    raise InputError(f"{quoted(value)} is not a rate: write a share up to 1, such as 0.9 or 90%")
