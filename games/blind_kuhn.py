"""Kuhn poker with poor features: a model's prompt shows its card, but no tally or lesson can test it.

agentpro run data_examples/poor-features.toml
"""

from typing import Any

from kuhn_poker import KuhnPoker, State


class BlindKuhn(KuhnPoker):
    name = "blind-kuhn"

    def features(self, state: State) -> dict[str, Any]:
        features = super().features(state)
        del features["card"]
        return features
