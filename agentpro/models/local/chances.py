"""The chance that a sampling local model gives to each choice of a form, found without sampling."""

import json
from collections import defaultdict
from collections.abc import Generator, Mapping

import torch

from agentpro.core.model import Reply
from agentpro.models.local.forms import Generation

Chances = Generator[None, torch.Tensor, dict[str, float]]


class ChancesGeneration(Generation):
    """Follows every branch of which `Generation` would sample one. Its reply is the chances, as JSON."""

    def _fill(self) -> Generator[None, torch.Tensor, Reply]:
        [field] = self._form
        prompt_tokens = len(self.tokens)
        chances = yield from self._branch(self._spellings(field), self.tokens[:], 0)
        return Reply(json.dumps(chances), prompt_tokens, 0)

    def _branch(self, left: Mapping[str, list[int]], prefix: list[int], depth: int) -> Chances:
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
