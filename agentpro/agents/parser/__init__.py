"""Read replies. A move comes only from an explicit answer, never from prose.

A reply is read in steps: drop the reasoning (`visible`), unwrap it, find its fields (`read_fields`) or its
answer (`answers`), and check that the answer names one legal move (`moves`).
"""

import re
from collections.abc import Iterable

from agentpro.agents.parser.answers import read_action
from agentpro.core.model import Field
from agentpro.models.fields import read_fields, sections, unwrap, visible

__all__ = ["read_action", "read_fields", "read_items", "read_numbers", "visible"]

_LONGEST_LINE = 20_000
_NOUN = r"(?:(?:heuristic|point|hand|example|number|no\.)s? ?#?|#)"
_PICK = rf"{_NOUN}?[0-9]{{1,9}}(?![0-9])"
_MARKS = r"[\s*_`\"'\[\]•-]{0,12}"
_BRACKETED_REASON = re.compile(r"\([^()]{0,500}\)|\[(?=[^\[\]]{0,500}[^\W\d])[^\[\]]{0,500}\]")
_LIST_ITEM = re.compile(rf"^{_MARKS}[0-9]{{1,3}}[.)] (?={_MARKS}{_PICK})", re.IGNORECASE)
_RUN_OF_PICKS = re.compile(
    rf"{_MARKS}{_PICK}(?:(?:[\s*_`\"'\[\],;>、，]|and){{1,16}}{_PICK})*", re.IGNORECASE
)
_SPAN = re.compile(r"(?<![\w.])([0-9]{1,4})(?:[-–]| to | through )([0-9]{1,4})(?![\w.]\w)")
_LONGEST_SPAN = 100
_ENDS_IN_NONE = re.compile(
    r"(?:\b(?:so|thus|therefore|hence)\b|[.;:—])[\s,]{0,3}(?:none|nothing)\W{0,6}$", re.I
)
_BULLET = re.compile(r"^[\s*_`•–-]{0,8}(?:(?:point )?[0-9]{1,3}[.):] )?[\s*_`]{0,4}", re.IGNORECASE)


def read_numbers(text: str, field: Field, most: int, others: Iterable[str] = ()) -> list[int]:
    """The distinct numbers from 1 to `most` that a field picks, or a reply of nothing but numbers.

    A pick starts a line, or follows another pick. Numbers inside a reason are not picks. `others`
    has the labels of the reply's other fields.

    >>> read_numbers("Selected: 7 (fits a 12 against a 3), 9 (general)", Field("Selected"), 20)
    [7, 9]
    """
    answer = unwrap(visible(text))
    # `read_fields` would join the lines, which tell picks apart.
    found = sections(answer, tuple(dict.fromkeys([field.label, *others])))
    picks = {label: section for label, _, section in found}.get(field.label)
    if picks is None:
        picks = read_fields(text, [field]).get(field.label, "" if re.search(r"[^\W\d]", answer) else answer)
    numbers = (int(number) for line in picks.splitlines() for number in _picks_in(line))
    return list(dict.fromkeys(number for number in numbers if 1 <= number <= most))


def read_items(text: str, field: Field) -> list[str]:
    """The items of a field that is a list, one a line, without their bullets.

    >>> read_items("Add:\\n- Raise a king.\\n2. Fold a jack.", Field("Add"))
    ['Raise a king.', 'Fold a jack.']
    """
    parts = [section.strip() for _, _, section in sections(unwrap(visible(text)), (field.label,))]
    if not parts:
        return list(read_fields(text, [field]).values())
    # After a blank line, only a list goes on. Anything else there is a closing remark.
    lists = [
        re.split(r"\n\s*\n(?![\s*_]{0,8}(?:[•–*-]|[0-9]|when\b|if\b))", part, flags=re.I)[0] for part in parts
    ]
    items = (_BULLET.sub("", line).strip("*_` \r") for part in lists for line in part.splitlines())
    return [item for item in items if any(map(str.isalpha, item)) and not item.endswith(":")]


def _picks_in(line: str) -> list[str]:
    """The numbers that a line starts with, less the reasons in brackets and any number of a list's item."""
    line = _LIST_ITEM.sub("", _BRACKETED_REASON.sub("", line[:_LONGEST_LINE]))
    run = _RUN_OF_PICKS.match(_SPAN.sub(_spelled_out, line))
    return re.findall(r"[0-9]+", run[0]) if run and not _ENDS_IN_NONE.search(line[-40:]) else []


def _spelled_out(span: re.Match[str]) -> str:
    numbers = range(int(span[1]), int(span[2]) + 1)
    return ", ".join(map(str, numbers)) if 0 < len(numbers) <= _LONGEST_SPAN else span[0]
