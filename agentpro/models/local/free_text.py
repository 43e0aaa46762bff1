"""Let a local model write as it likes, then have it supply whatever the form still lacks."""

from collections.abc import Generator

import torch

from agentpro.core.model import CUT_OFF, Field, Reply, Request
from agentpro.models import ModelSettings
from agentpro.models.fields import find_labels, read_fields, visible
from agentpro.models.local import templates
from agentpro.models.local.forms import Generation, Writing

_PLAIN_TEXT_TOKENS = 512
_THINKING_TOKENS = 2048
_SPARE_TOKENS = 32  # For closing a reasoning block, and for text that is encoded again.


def writes_freely(request: Request, settings: ModelSettings) -> bool:
    """Whether a request needs a `FreeGeneration`. A bare choice, with no thinking, is one scoring pass."""
    if not request.form:
        return True
    return request.free and (settings.think or any(not field.choices for field in request.form))


class FreeGeneration(Generation):
    """A reply in three parts: reasoning if asked for, a free passage, and the fields that it left out.

    One token limit covers all that the model writes. The labels that we add and the choices are extra.
    """

    def _prompt(self, request: Request, settings: ModelSettings) -> str:
        self._block = templates.reasoning_block(self._tokenizer) if settings.think else None
        self._text_fields = [field for field in self._form if not field.choices]
        self._answer_tokens = sum(field.max_tokens for field in self._text_fields)
        if not self._form:
            self._answer_tokens = _PLAIN_TEXT_TOKENS
        thinking_tokens = _THINKING_TOKENS if self._block else 0
        self._tokens_left = self._max_tokens or self._answer_tokens + thinking_tokens
        if self._block:
            return templates.reasoning_prompt(self._tokenizer, request.messages, self._block)
        return templates.answer_prompt(self._tokenizer, request.messages)

    def _longest_reply(self) -> int:
        labels = sum(len(field.label.encode()) + 3 for field in self._form)
        choices = sum(self._limit(field) for field in self._form if field.choices)
        return self._tokens_left + labels + choices + _SPARE_TOKENS

    def _fill(self) -> Generator[None, torch.Tensor, Reply]:
        prompt_tokens = len(self.tokens)
        reasoning = (yield from self._think(self._block)) if self._block else ""
        passage = (yield from self._write_passage()) if self._text_fields or not self._form else ""
        lines = [passage] if passage else []
        missing = self._missing(passage)
        for field in self._form:
            if field.choices or field in missing:
                label = f"{field.label}:"
                self.tokens += self._continuation(f"\n{label}") if lines else self._encode(label)
                value = yield from (self._choose(field) if field.choices else self._supply(field, missing))
                lines.append(f"{label} {value}")
        problem = CUT_OFF if not self._form and self._tokens_left <= 0 else ""
        written = len(self.tokens) - prompt_tokens
        return Reply("\n".join(lines), prompt_tokens, written, problem, reasoning=reasoning)

    def _think(self, block: templates.ReasoningBlock) -> Writing:
        """Reason until the model closes the block, or only the answer's share of the tokens is left."""
        start = len(self.tokens)
        kept_for_answer = min(self._answer_tokens, self._tokens_left // 2)
        closed = False
        while self._tokens_left > kept_for_answer and not closed:
            if not (yield from self._next_token()):
                break
            closed = block.closing in self._decode(max(start, len(self.tokens) - len(block.closing)))
        reasoning = self._decode(start).partition(block.closing)[0]
        self.tokens += self._encode(block.then if closed else f"\n{block.closing}{block.then}")
        return reasoning.strip()

    def _write_passage(self) -> Writing:
        """Write until the turn ends, a choice is due, or the fields still missing need the tokens left."""
        start = len(self.tokens)
        # At most half of the tokens are kept back, however many fields are missing.
        share = max(1, self._tokens_left // (2 * len(self._text_fields) or 1))
        kept_back = sum(min(share, field.max_tokens) for field in self._text_fields)
        while self._tokens_left > 0:
            if self._tokens_left <= kept_back:
                missing = self._missing(self._decode(start))
                kept_back = sum(min(share, field.max_tokens) for field in missing)
                if self._tokens_left <= kept_back:
                    break
            if not (yield from self._next_token()):
                break
            may_end_label = any(mark in self._decode(len(self.tokens) - 1) for mark in ":：\n")
            if may_end_label and self._choice_label(visible(self._decode(start))) is not None:
                break
        passage = visible(self._decode(start))
        passage = passage[: self._choice_label(passage)].rstrip()
        self._rewind(start, passage)
        return self._tokenizer.decode(self.tokens[start:], skip_special_tokens=True).strip()

    def _supply(self, field: Field, missing: list[Field]) -> Writing:
        """One line for a missing field, which shares the tokens left with those after it."""
        start = len(self.tokens)
        still_missing = len(missing) - missing.index(field)
        line = yield from self._write(max(1, self._tokens_left // still_missing))
        self._tokens_left -= len(self.tokens) - start
        return line

    def _next_token(self) -> Generator[None, torch.Tensor, bool]:
        """Write one token. False if the model ends its turn instead."""
        token = self._pick((yield))
        if token in self._ends:
            return False
        self.tokens.append(token)
        self._tokens_left -= 1
        return True

    def _missing(self, passage: str) -> list[Field]:
        found = read_fields(passage, self._form)
        return [field for field in self._text_fields if field.label not in found]

    def _choice_label(self, passage: str) -> int | None:
        """Where the first label of a choice field starts."""
        labels = tuple(field.label for field in self._form if field.choices)
        first = next(find_labels(passage, labels), None) if labels else None
        return first[1].start() if first else None

    def _rewind(self, start: int, passage: str) -> None:
        """Make the tokens from `start` spell just the passage, keeping as many of them as do."""
        while not passage.startswith(self._decode(start)):
            self.tokens.pop()
            self.rewound = True
        if rest := passage[len(self._decode(start)) :]:
            self.tokens += self._encode(rest)

    def _decode(self, start: int) -> str:
        return self._tokenizer.decode(self.tokens[start:])
