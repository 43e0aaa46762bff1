"""Text that is safe to show, and that fits."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""Text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(plain("\x1b[2Jhi"))
    \x1b[2Jhi
    """
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    r"""Text that can be encoded. JSON may spell a character as two surrogates, or leave one of them alone.

    >>> ascii(well_formed("\ud83d" + "\ude00 \ud83d"))
    "'\\U0001f600 \\ufffd'"
    """
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clip(text: str, limit: int) -> str:
    """The text, less its middle if it is too long."""
    half = max(1, limit // 2 - 3)
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"


def newest(items: Sequence[str], limit: int) -> list[str]:
    """As many items from the end as fit. The last is always kept, clipped if need be."""
    kept: list[str] = []
    for item in reversed(items):
        if kept and len(item) > limit:
            break
        kept.append(clip(item, limit))
        limit -= len(item) + 8
    return kept[::-1]


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))


def counted(number: int, noun: str) -> str:
    """A number of things.

    >>> counted(1, "lesson"), counted(1200, "hand")
    ('1 lesson', '1,200 hands')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def numbered(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))
