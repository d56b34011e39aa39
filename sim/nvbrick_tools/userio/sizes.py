"""Numbers of bytes, as people write them."""

import re
from fractions import Fraction


def parse_size(text: str) -> int:
    """Such as 4096, 0x1000 or 4KiB. As in nccl-tests, K, M and G alone are powers of two."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*", text):
        return int(text, 16)
    found = re.fullmatch(r"(\d{1,20}(?:\.\d{1,9})?) ?(?:([KMGT])(I?B)?|B)?", text.upper())
    if not found:
        raise ValueError(f"{text!r} is not a number of bytes, such as 4096, 0x1000 or 4MiB")
    power = " KMGT".index(found[2] or " ")
    value = Fraction(found[1]) * (1000 if found[3] == "B" else 1024) ** power
    if value.denominator != 1:
        raise ValueError(f"{text} is not a whole number of bytes")
    return int(value)
