"""Reads a reply: tells its reasoning from its answer, and finds its labelled fields in any layout.

Every pattern here is bounded or anchored, so that time stays linear in a reply's length.
"""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from agentpro.core.model import Field
from agentpro.core.text import well_formed

_NAMES = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|scratchpad|analysis)"
_OPENING = (
    rf"<{_NAMES}>|<\|{_NAMES}\|>|\[think\]|◁think▷|<\|(?:start_thinking|begin_of_thought)\|>"
    r"|<\|channel\|?>(?:analysis|commentary|thought)"
    r"|\A(?-i:analysis(?=[A-Z]))"  # A channel's name, after a server has removed the special tokens.
)
_CLOSING = (
    rf"</{_NAMES}>|<\|/{_NAMES}\|>|\[/think\]|◁/think▷|<\|(?:end_thinking|end_of_thought)\|>|<channel\|>"
    r"|<\|channel\|>final(?:.{0,30}?<\|message\|>)?|assistantfinal"
)
_TAG = re.compile(f"(?P<opening>{_OPENING})|{_CLOSING}", re.IGNORECASE)

# Where a model stops answering, and starts to write the other side of the conversation.
NEXT_TURN = re.compile(
    r"^[ \t*_#>-]{0,8}(?:observation|user|human|environment)(?: \d{1,3})?[*_ ]{0,4}[:：]"
    r"|<\|(?:im_start\|>user|user\|>|start_header_id\|>user)|<start_of_turn>user|\[INST\]",
    re.IGNORECASE | re.MULTILINE,
)
MOST_CHAT_TURNS = 4

_OTHER_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f\u205f\u3000]")  # As French puts before a colon.
_LATEX = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,2000})\}")
_BOXED = re.compile(r"\\boxed\{([^{}]{0,2000})\}")
_BOX_TOKEN = re.compile(r"<\|(?:begin|end)_of_box\|>")
_WRAPPER = re.compile(
    r"</?(?:answer|final|final_answer|response|output|result|solution|tool_call)>"
    r"|<\|\w{1,30}\|>|</s>|<end_of_turn>|^ {0,8}```\w{0,12}",
    re.IGNORECASE | re.MULTILINE,
)
_GAP = r"[ _\u2010-\u2015-]"
_LINE_START = r"^[ \t*_#>`\"'{\[(|•·▪◦–0-9.)-]{0,12}(?:(?:my|final|revised|updated) )?"
_MID_LINE = r"(?<=[.!?] )\*{0,2}|(?<=。)|(?<=[,{]) ?[\"'“]"
_SEPARATOR = r"(?: \d{1,3}| \([^()\n]{1,60}\))?[*_`\"'”\] ]{0,4}[:：]"
_QUALIFIER = re.compile(r"\w (?:\d|(?P<words>\([^()]+\)))")
_REVISION = re.compile(r"\b(?:final|revised|updated) ", re.IGNORECASE)
_HEADING_END = r"[*_?\] \t\r]{0,6}$|[*_]{0,2} [–—|-] "


def visible(text: str) -> str:
    """The reply without its reasoning, whether or not that was opened or closed.

    This is what follows the last reasoning block, or what came before it if nothing follows.

    >>> visible("[THINK]Action: stand? No.[/THINK]Action: hit")
    'Action: hit'
    >>> visible("<think>Action: stand")
    ''
    """
    answer = ""
    start: int | None = 0  # None within a block.
    for tag in _TAG.finditer(text):
        if tag["opening"]:
            if start is not None and text[start : tag.start()].strip():
                answer = text[start : tag.start()]
            start = None
        else:
            if start is not None:  # The prompt opened this block, so all before it is reasoning.
                answer = ""
            start = tag.end()
    rest = "" if start is None else text[start:]
    return rest if rest.strip() or not answer else answer


def without_openings(text: str) -> str:
    """The text without any tag that would make what follows it count as reasoning."""
    return _TAG.sub(lambda tag: " " if tag["opening"] else tag[0], text)


def unwrap(text: str) -> str:
    r"""The text with plain spaces, and without the tags, boxes and fences in which models wrap an answer.

    >>> unwrap(r"<answer>Action: \boxed{\text{hit}}</answer>").strip()
    'Action: hit'
    """
    text = _BOXED.sub(r"\1", _LATEX.sub(r"\1", _OTHER_SPACE.sub(" ", text)))
    return _WRAPPER.sub("\n", _BOX_TOKEN.sub("", text))


def read_fields(text: str, form: Sequence[Field]) -> dict[str, str]:
    """The text after each of the form's labels, up to the next label. Missing and empty ones are left out.

    A label may start a line or a sentence, or be a heading, a tag or a JSON key.

    >>> read_fields("**Why:** bad luck\\nnext time: fold\\nsooner", [Field("Why"), Field("Next time")])
    {'Why': 'bad luck', 'Next time': 'fold sooner'}
    """
    labels = tuple(field.label for field in form)
    if not labels:
        return {}
    # Tags go first, since <thought> is a field where the form has one, and reasoning elsewhere.
    text = visible(tags_as_labels(text, labels))
    text = _own_turn(text, labels)
    return json_fields(text, labels) or _labelled_fields(text, labels)


def find_labels(text: str, labels: tuple[str, ...]) -> Iterator[tuple[str, re.Match[str]]]:
    """Each of the labels that the text holds, with its place, in order."""
    for found in _label_pattern(labels).finditer(text):
        yield labels[((found.lastindex or 1) - 1) % len(labels)], found


def sections(text: str, labels: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Each label that the text holds, as it is named and as it is written, and the text up to the next."""
    found = list(find_labels(text, labels))
    ends = [*(place.start() for _, place in found[1:]), len(text)]
    return [(label, at[0], text[at.end() : end]) for (label, at), end in zip(found, ends, strict=False)]


def tags_as_labels(text: str, labels: tuple[str, ...]) -> str:
    """The text with each `<label>value</label>` written as a labelled line."""
    for label in labels:
        text = re.sub(f"<({_spelling(label)})>", r"\n\1: ", text, flags=re.IGNORECASE)
        text = re.sub(f"</{_spelling(label)}>", "\n", text, flags=re.IGNORECASE)
    return text


def json_fields(text: str, labels: tuple[str, ...]) -> dict[str, str]:
    """The fields of a reply that is a JSON object. Where a key is repeated, the outermost counts."""
    before, brace, rest = text.partition("{")
    try:
        document, length = json.JSONDecoder(strict=False).raw_decode(brace + rest)
    except (ValueError, RecursionError):
        return {}
    around = before + "\n" + (brace + rest)[length:]
    if "{" in around or any(find_labels(around, labels)):
        return {}  # The object is only a part of the reply.
    fields: dict[str, str] = {}
    objects = deque([document])
    while objects:
        for key, value in objects.popleft().items():
            named = [label for label in labels if re.fullmatch(_spelling(label), key.strip(), re.IGNORECASE)]
            if named and (words := _as_text(value)):
                fields.setdefault(named[0], words)
            elif isinstance(value, dict):
                objects.append(value)
    return fields


def _as_text(value: object, depth: int = 4) -> str:
    if value is None or not depth:
        return ""
    if isinstance(value, list):
        return ", ".join(_as_text(item, depth - 1) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{_as_text(key)}: {_as_text(item, depth - 1)}" for key, item in value.items())
    return " ".join(well_formed(str(value)).split())


def _labelled_fields(text: str, labels: tuple[str, ...]) -> dict[str, str]:
    passes: list[dict[str, str]] = [{}]  # A model may fill in the form more than once.
    previous = ""
    for label, written, section in sections(text, labels):
        if not (value := _tidied(section, written)):
            continue
        fields, qualifier = passes[-1], _QUALIFIER.search(written)
        if qualifier and qualifier["words"]:
            value = f"{qualifier['words']} {value}"
        if label not in fields or _REVISION.search(written):
            fields[label] = value
        elif qualifier or (label == previous and len(labels) > 1):  # Strategy 1, Strategy 2.
            fields[label] += f" {value}"
        else:
            passes.append({label: value})
        previous = label
    whole = [fields for fields in passes if len(fields) == len(labels)]
    return whole[-1] if whole else {label: value for fields in passes for label, value in fields.items()}


def _tidied(value: str, label: str) -> str:
    value = " ".join(value.split()).strip("*_` ")
    if re.search("[\"'”] ?[:：]$", label):  # A quoted key, in something that is nearly JSON.
        return value.rstrip(",} ").strip("\"'“”")
    return value.rstrip("| ") if "|" in label else value


def _own_turn(text: str, labels: tuple[str, ...]) -> str:
    """The unwrapped text, up to any imagined turn that follows the complete form."""
    for turn in islice(NEXT_TURN.finditer(text), MOST_CHAT_TURNS):
        before = unwrap(text[: turn.start()])
        if len(json_fields(before, labels) or _labelled_fields(before, labels)) == len(labels):
            return before
    return unwrap(text)


def _spelling(label: str) -> str:
    return f"{_GAP}?".join(map(re.escape, re.split(_GAP, label)))


@lru_cache(maxsize=256)
def _label_pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(f"({_spelling(label)})" for label in labels)
    with_colon = f"(?:{_LINE_START}|{_MID_LINE})(?:{names}){_SEPARATOR}"
    as_heading = f"{_LINE_START}(?:{names})(?:{_HEADING_END})"
    return re.compile(f"{with_colon}|{as_heading}", re.IGNORECASE | re.MULTILINE)
