"""Find where a reply gives its answer.

Every pattern here is bounded or anchored, so that time stays linear in a reply's length.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from agentpro.agents.parser.moves import LONGEST_ANSWER, Moves
from agentpro.models.fields import MOST_CHAT_TURNS, NEXT_TURN, json_fields, tags_as_labels, unwrap, visible

_COLON = r"[\\\"'”’*_`\] ]{0,6}[:：=]"
_OTHER_NAMES = "answer|decision|move|choice"
_TRANSLATIONS = "acción|ação|aktion|azione|行动|动作"
# A label replaces every answer before it. A mention only counts if it agrees with the rest.
_MARKER = re.compile(
    rf"(?P<label>\b(?:(?<!next )action|final[ _](?:action|{_OTHER_NAMES})){_COLON})"
    rf"|(?P<mention>(?:\b(?:action(?: ?\d{{1,3}})?|{_OTHER_NAMES})|{_TRANSLATIONS}){_COLON}"
    rf"|\b(?:action|{_OTHER_NAMES})[*_ \t\r]{{0,6}}$|\baction[*_ ]{{0,4}}(?:[–—→|]|->|- ))"
    rf"|(?P<sentence>\b(?:my (?:\w{{1,12}} )?action|(?:my|the) final (?:action|{_OTHER_NAMES})) "
    r"(?:is|will be|remains)\b:?)",
    re.IGNORECASE | re.MULTILINE,
)
# A label is the answer's only at the start of a line, sentence or object: not in "the dealer's action:".
_OPENING = re.compile(
    r"(?:^|[\n.!?{,;>)|。！？，]|\b(?:my|final|revised|chosen|best|next|so|recommended|selected|suggested"
    r"|optimal|correct|corrected|updated|answer:))"
    r"[\s\\\"'“‘*_`#>•\[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff-]*$",
    re.IGNORECASE,
)
_RUN_ON = re.compile(r"(?<![\w'’])[a-z0-9]+ [*_]{0,2}$")  # As in "my total is low Action: hit".
_ANOTHER_PLAYER = re.compile(
    r"\b(?:dealer|opponent|villain|his|her|their|previous|last)(?:['’]?s)?['’]? (?:[a-z]{1,12} )?[*_]{0,2}$",
    re.IGNORECASE,
)
_BOX = re.compile(
    r"(?:\\boxed\{|<\|begin_of_box\|>|<(?:answer|final_answer|final|move)>)"
    r"(.{1,200}?)(?:\}(?!\})|<\|end_of_box\|>|</)",
    re.IGNORECASE | re.DOTALL,
)
_STRUCK_OUT = re.compile(r"~~[^~\n]{1,200}~~")
# After an action, each of these may start an imagined turn, or may only lead to a second thought.
_POSSIBLE_TURN = re.compile(
    r"^[ \t*_#>(\[-]{0,8}(?:(?:thought|self.belief|legal actions|result|outcome|dealer|your \w{1,12})"
    r"(?: \d{1,3})?[*_ ]{0,4}[:：]|(?:next|new) (?:turn|round|hand|card|total)|(?:turn|round) \d"
    r"|(?:you|i) (?:draw|drew|receive|get|got|are dealt|am dealt)|if (?:i|you|the|he|she|they)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_ACTION_LINE = re.compile(rf"^[ \t*_#>•0-9.-]{{0,12}}action(?: \d{{1,3}})?{_COLON}", re.I | re.MULTILINE)
_MOST_MENTIONS = 32
_moves_of = lru_cache(maxsize=256)(Moves)


def read_action(text: str, legal: Sequence[str]) -> str | None:
    """The legal action given as the reply's last explicit answer, or as the whole reply.

    >>> read_action("Twelve is weak.\\n**Action:** Hit", ["hit", "stand"])
    'hit'
    >>> read_action("I could hit, but then again...", ["hit", "stand"]) is None
    True
    """
    return _action_among(text, tuple(legal))


@lru_cache(maxsize=64)  # Replies that give no reasoning are nearly all alike.
def _action_among(text: str, legal: tuple[str, ...]) -> str | None:
    moves = _moves_of(legal)
    text = _STRUCK_OUT.sub("", visible(tags_as_labels(text, ("Action",))))
    for turn in islice(NEXT_TURN.finditer(text), MOST_CHAT_TURNS):
        if action := _answer(text[: turn.start()], moves):
            return action
    action = _answer(text, moves)
    first = _ACTION_LINE.search(text)
    next_turn = first and _POSSIBLE_TURN.search(text, first.end())
    earlier = _answer(text[: next_turn.start()] if next_turn else "", moves)
    return action if earlier in (None, action) else None


def _answer(wrapped: str, moves: Moves) -> str | None:
    """The one move that a single turn gives as its answer."""
    text = unwrap(wrapped).strip()
    if text.startswith("{") and text.endswith("}") and (fields := json_fields(text, ("Action",))):
        return moves.leading(re.sub(r"^(?:name|type|move|value): ", "", fields["Action"]))
    label, others = _answer_places(text)
    stated = {moves.leading(text[at : at + LONGEST_ANSWER]) for at in [*label, *others]} - {None}
    if label and not stated:
        return None
    boxes = _BOX.findall(wrapped)[-_MOST_MENTIONS:]
    boxed = {moves.whole(unwrap(box + "}" * box.count("{"))) for box in boxes}
    answers = stated | (boxed - {None})
    if not answers:
        return moves.whole(text)
    return answers.pop() if len(answers) == 1 else None


def _answer_places(text: str) -> tuple[list[int], list[int]]:
    """Where the last label ends, if there is one, and where the mentions and last sentence after it do."""
    label: list[int] = []
    mentions: list[int] = []
    sentence: list[int] = []
    for marker in _MARKER.finditer(text):
        if marker["sentence"]:
            sentence = [marker.end()]
        elif not _starts_an_answer(text, marker):
            continue
        elif marker["label"]:
            label, mentions, sentence = [marker.end()], [], []
        else:
            mentions.append(marker.end())
    return label, [*mentions[-_MOST_MENTIONS:], *sentence]


def _starts_an_answer(text: str, marker: re.Match[str]) -> bool:
    before = text[max(0, marker.start() - 40) : marker.start()]
    if _ANOTHER_PLAYER.search(before):
        return False
    if marker[0].lower().startswith("final") or _OPENING.search(before):
        return True
    return bool(marker["label"]) and marker[0].startswith("A") and bool(_RUN_ON.search(before))
