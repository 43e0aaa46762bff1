"""Turn chat messages into a prompt, with the model's own chat template."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from agentpro.core.errors import InputError

# Some templates write today's date into the prompt, which would change a model's play from day to day.
# This macro takes the place of the function that they call, and always gives the same day.
_DAY = datetime(2025, 1, 1)
_FIXED_DATE = (
    "{% macro strftime_now(format) %}{{ format | replace('%-', '%')"
    + "".join(f" | replace('%{code}', '{_DAY.strftime(f'%{code}')}')" for code in "aAbBdHIjmMpSyY")
    + " }}{% endmacro %}"
)


@dataclass(frozen=True)
class ReasoningBlock:
    """How a family of models marks its reasoning. `then` leads from the closed block to the answer."""

    opening: str
    closing: str
    then: str = ""


_FINAL_CHANNEL = "<|channel|>final<|message|>"
_CHANNELS = ReasoningBlock("<|channel|>analysis<|message|>", "<|end|>", f"<|start|>assistant{_FINAL_CHANNEL}")
_BLOCKS = (
    _CHANNELS,
    ReasoningBlock("<|channel>thought", "<channel|>"),
    ReasoningBlock("<seed:think>", "</seed:think>"),
    ReasoningBlock("<mm:think>", "</mm:think>"),
    ReasoningBlock("<|START_THINKING|>", "<|END_THINKING|>"),
    ReasoningBlock("[THINK]", "[/THINK]"),
    ReasoningBlock("<think>", "</think>", "\n\n"),
)


def reasoning_block(tokenizer: Any) -> ReasoningBlock | None:
    """The kind of reasoning block that the chat template knows, if any."""
    source = str(tokenizer.chat_template)
    for block in _BLOCKS:
        if block.opening in source or (block is not _CHANNELS and block.closing in source):
            return block
    return _CHANNELS if _FINAL_CHANNEL in source else None


def answer_prompt(tokenizer: Any, messages: Sequence[dict[str, str]]) -> str:
    """A prompt after which the model writes its answer at once, with no reasoning."""
    prompt = _render(tokenizer, messages, think=False)
    block = reasoning_block(tokenizer)
    if block is _CHANNELS:
        return prompt if prompt.endswith(_FINAL_CHANNEL) else prompt + _FINAL_CHANNEL
    if block and prompt.rstrip().endswith(block.opening):
        gap = "\n" if prompt.endswith("\n") else ""
        return prompt + gap + block.closing + block.then
    return prompt


def reasoning_prompt(tokenizer: Any, messages: Sequence[dict[str, str]], block: ReasoningBlock) -> str:
    """A prompt that ends inside the open reasoning block."""
    prompt = _render(tokenizer, messages, think=True)
    return prompt if prompt.rstrip().endswith(block.opening) else prompt + block.opening


def _render(tokenizer: Any, messages: Sequence[dict[str, str]], *, think: bool) -> str:
    options = {
        "tokenize": False,
        "add_generation_prompt": True,
        "enable_thinking": think,
        "thinking": think,
        "chat_template": _FIXED_DATE + "\n" + tokenizer.get_chat_template(),
    }
    try:
        return tokenizer.apply_chat_template(list(messages), **options)
    except TemplateError as error:
        if len(messages) < 2 or messages[0]["role"] != "system":
            raise InputError(f"The model's chat template refuses these messages: {error}") from None
    system, user, *rest = messages  # Some templates allow no system message.
    first = {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
    return _render(tokenizer, [first, *rest], think=think)
