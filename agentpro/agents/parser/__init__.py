"""Read replies. A move comes only from an explicit answer, never from prose.

A reply is read in steps: drop the reasoning (`visible`), unwrap it, find its fields (`read_fields`) or its
answer (`answers`), and check that the answer names one legal move (`moves`).
"""

import re

from agentpro.agents.parser.answers import read_action
from agentpro.agents.parser.chances import read_chance
from agentpro.core.fields import read_fields, unwrap
from agentpro.core.model import Field
from agentpro.core.reasoning import visible

__all__ = ["read_action", "read_chance", "read_fields", "read_numbers", "visible"]


def read_numbers(text: str, field: Field, most: int) -> list[int]:
    """The distinct numbers from 1 to `most` in a field, or in a reply of nothing but numbers."""
    answer = unwrap(visible(text))
    bare = "" if re.search(r"[^\W\d]", answer) else answer
    numbers = re.findall(r"\b[0-9]{1,9}\b", read_fields(text, [field]).get(field.label, bare))
    return list(dict.fromkeys(number for number in map(int, numbers) if 1 <= number <= most))
