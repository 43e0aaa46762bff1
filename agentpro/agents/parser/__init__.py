"""Read replies. A move comes only from an explicit answer, never from prose.

A reply is read in steps: drop the reasoning (`visible`), unwrap it, find its fields (`read_fields`) or its
answer (`answers`), and check that the answer names one legal move (`moves`).
"""

import re

from agentpro.agents.parser.answers import read_action
from agentpro.agents.parser.chances import read_chance
from agentpro.core.fields import find_labels, read_fields, unwrap
from agentpro.core.model import Field
from agentpro.core.reasoning import visible

__all__ = ["read_action", "read_chance", "read_fields", "read_numbers", "visible"]

_LONGEST_LINE = 20_000
_NOUN = r"(?:(?:heuristic|point|hand|example|number|no\.)s? ?#?|#)"
_PICK = rf"{_NOUN}?[0-9]{{1,9}}(?![0-9])"
_MARKS = r"[\s*_`\"'\[\]•-]{0,12}"
_BRACKETED_REASON = re.compile(r"\([^()]{0,500}\)|\[(?=[^\[\]]{0,500}[^\W\d])[^\[\]]{0,500}\]")
_LIST_ITEM = re.compile(rf"^{_MARKS}[0-9]{{1,3}}[.)] (?={_MARKS}{_PICK})", re.IGNORECASE)
_RUN_OF_PICKS = re.compile(
    rf"{_MARKS}{_PICK}(?:(?:[\s*_`\"'\[\],;>、，]|and){{1,16}}{_PICK})*", re.IGNORECASE
)


def read_numbers(text: str, field: Field, most: int) -> list[int]:
    """The distinct numbers from 1 to `most` that a field picks, or a reply of nothing but numbers.

    A pick starts a line, or follows another pick. Numbers inside a reason are not picks.

    >>> read_numbers("Selected: 7 (fits a 12 against a 3), 9 (general)", Field("Selected"), 20)
    [7, 9]
    """
    answer = unwrap(visible(text))
    if labels := list(find_labels(answer, (field.label,))):
        # `read_fields` joins the lines, which here tell one pick from the next.
        picks = answer[labels[-1][1].end() :]
    else:
        bare = "" if re.search(r"[^\W\d]", answer) else answer
        picks = read_fields(text, [field]).get(field.label, bare)
    numbers = (int(number) for line in picks.splitlines() for number in _picks_in(line))
    return list(dict.fromkeys(number for number in numbers if 1 <= number <= most))


def _picks_in(line: str) -> list[str]:
    """The numbers that a line starts with, less the reasons in brackets and any number of a list's item."""
    line = _LIST_ITEM.sub("", _BRACKETED_REASON.sub("", line[:_LONGEST_LINE]))
    run = _RUN_OF_PICKS.match(line)
    return re.findall(r"[0-9]+", run[0]) if run else []
