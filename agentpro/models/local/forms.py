"""How a local model fills in a reply's form: line by line under our labels, or after writing freely."""

import json
import random
from collections import defaultdict
from collections.abc import Generator, Mapping
from typing import Any

import torch

from agentpro.core.model import CUT_OFF, Field, Reply, Request
from agentpro.models import ModelSettings
from agentpro.models.fields import find_labels, read_fields, visible, without_openings
from agentpro.models.local import templates

Writing = Generator[None, torch.Tensor, str]
_Branching = Generator[None, torch.Tensor, dict[str, float]]

_VARIED_TEMPERATURE = 0.7
_VARIED_TOP_P = 0.95
_MOST_CANDIDATES = 256
_PLAIN_TEXT_TOKENS = 512
_THINKING_TOKENS = 2048
_SPARE_TOKENS = 32  # For closing a reasoning block, and for text that is encoded again.


class Generation:
    """One reply being written.

    `steps` pauses whenever it needs the logits that follow `tokens`, and ends with the reply.
    `longest` is the most tokens that it will ever hold. `rewound` is set when it takes tokens back.
    """

    def __init__(self, request: Request, tokenizer: Any, ends: set[int], settings: ModelSettings) -> None:
        self._form, self._tokenizer, self._ends = request.form, tokenizer, ends
        self._temperature = settings.temperature or (_VARIED_TEMPERATURE if request.varied else 0)
        self._top_p = settings.top_p or (_VARIED_TOP_P if request.varied else 1)
        self._max_tokens = settings.max_tokens
        self._random = random.Random(request.seed)
        self.tokens = self._encode(self._prompt(request, settings))
        self.longest = len(self.tokens) + self._longest_reply()
        self.rewound = False
        self.steps = self._fill()

    def _prompt(self, request: Request, settings: ModelSettings) -> str:
        return f"{templates.answer_prompt(self._tokenizer, request.messages)}{self._form[0].label}:"

    def _longest_reply(self) -> int:
        return sum(self._limit(field) + len(field.label) + 2 for field in self._form)

    def _fill(self) -> Generator[None, torch.Tensor, Reply]:
        prompt_tokens = len(self.tokens)
        lines: list[str] = []
        for field in self._form:
            if lines:
                self.tokens += self._continuation(f"\n{field.label}:")
            value = yield from (self._choose(field) if field.choices else self._write(self._limit(field)))
            lines.append(f"{field.label}: {value}")
        return Reply("\n".join(lines), prompt_tokens, len(self.tokens) - prompt_tokens)

    def _write(self, limit: int) -> Writing:
        """One line of free text, which may not be empty."""
        written: list[int] = []
        while len(written) < limit:
            logits = yield
            token = self._pick(logits)
            while not written and self._ends_line(token):
                logits = logits.index_fill(0, torch.tensor(token), -torch.inf)
                token = self._pick(logits)
            if self._ends_line(token):
                break
            written.append(token)
            self.tokens.append(token)
        text = self._tokenizer.decode(written, skip_special_tokens=True)
        return " ".join(without_openings(text).split())

    def _choose(self, field: Field) -> Writing:
        """Score the choices where their tokens first differ: one pass, for most sets of actions."""
        left = self._spellings(field)
        depth = 0
        while len(left) > 1 and all(depth < len(tokens) for tokens in left.values()):
            options = sorted({tokens[depth] for tokens in left.values()})
            token = options[self._pick((yield)[options])] if len(options) > 1 else options[0]
            self.tokens.append(token)
            left = {choice: tokens for choice, tokens in left.items() if tokens[depth] == token}
            depth += 1
        choice, tokens = next(iter(left.items()))
        self.tokens += tokens[depth:-1]
        return choice

    def _spellings(self, field: Field) -> dict[str, list[int]]:
        # The line end lets a choice be the start of another, as "3" is of "33".
        return {
            choice: [*self._continuation(f" {choice}"), self._continuation("\n")[0]]
            for choice in field.choices
        }

    def _pick(self, logits: torch.Tensor) -> int:
        if not self._temperature:
            return int(logits.numpy().argmax())
        return self._random.choices(*self._candidates(logits))[0]

    def _candidates(self, logits: torch.Tensor) -> tuple[list[int], list[float]]:
        """The tokens that sampling may pick, and their weights."""
        chances, tokens = torch.softmax(logits / self._temperature, 0).topk(
            min(_MOST_CANDIDATES, len(logits))
        )
        kept = int((chances.cumsum(0) < self._top_p).sum()) + 1
        return tokens[:kept].tolist(), chances[:kept].tolist()

    def _limit(self, field: Field) -> int:
        if field.choices:
            return max(len(choice.encode()) for choice in field.choices) + 2
        return self._max_tokens or field.max_tokens

    def _ends_line(self, token: int) -> bool:
        return token in self._ends or "\n" in self._tokenizer.decode([token])

    def _continuation(self, text: str) -> list[int]:
        # Some tokenizers put a space before any text that starts afresh, so give it something to follow.
        return self._encode(f"x{text}")[len(self._encode("x")) :]

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)


class ChancesGeneration(Generation):
    """Follows every branch of which `Generation` would sample one. Its reply is the chances, as JSON."""

    def _fill(self) -> Generator[None, torch.Tensor, Reply]:
        [field] = self._form
        prompt_tokens = len(self.tokens)
        chances = yield from self._branch(self._spellings(field), self.tokens[:], 0)
        return Reply(json.dumps(chances), prompt_tokens, 0)

    def _branch(self, left: Mapping[str, list[int]], prefix: list[int], depth: int) -> _Branching:
        """The chances of the choices that are `left`, once the reply has begun with `prefix`."""
        if len(left) == 1 or any(depth == len(tokens) for tokens in left.values()):
            return {next(iter(left)): 1.0}
        by_token: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for choice, tokens in left.items():
            by_token[tokens[depth]][choice] = tokens
        options, shares = sorted(by_token), {0: 1.0}
        if len(options) > 1:
            self.rewound = prefix[: len(self.tokens)] != self.tokens
            self.tokens = prefix
            places, weights = self._candidates((yield)[options])
            shares = {place: weight / sum(weights) for place, weight in zip(places, weights, strict=True)}
        chances: dict[str, float] = {}
        for place, share in shares.items():
            token = options[place]
            within = yield from self._branch(by_token[token], [*prefix, token], depth + 1)
            chances |= {choice: share * chance for choice, chance in within.items()}
        return chances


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
