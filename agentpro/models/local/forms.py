"""Make a local model fill in a reply's form: we write the labels, it writes or chooses the values."""

import json
import random
from collections import defaultdict
from collections.abc import Generator, Mapping
from typing import Any

import torch

from agentpro.core.model import Field, Reply, Request
from agentpro.models import ModelSettings
from agentpro.models.fields import without_openings
from agentpro.models.local import templates

Writing = Generator[None, torch.Tensor, str]

_VARIED_TEMPERATURE = 0.7
_VARIED_TOP_P = 0.95
_MOST_CANDIDATES = 256

_Branching = Generator[None, torch.Tensor, dict[str, float]]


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
