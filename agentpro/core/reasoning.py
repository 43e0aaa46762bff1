"""Tell a model's reasoning from its answer."""

import re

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
