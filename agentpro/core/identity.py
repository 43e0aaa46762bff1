"""What a part is, as plain data, so that a changed part is never answered with an old result."""

from hashlib import sha256


def digest(text: str) -> str:
    """Eight hex digits that stand for a text."""
    return sha256(text.encode(errors="replace")).hexdigest()[:8]
