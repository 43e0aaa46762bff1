"""Text that is safe to show, and that fits."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""Text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(plain("\x1b[2Jhi"))
    \x1b[2Jhi
    """
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
