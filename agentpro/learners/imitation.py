"""A bot that plays roughly as an agent did, for rollouts that cannot afford to ask the agent."""

from collections.abc import Mapping, Sequence

from agentpro.core.agent import Bot
from agentpro.core.observation import Observation


class Imitator(Bot):
    """A small decision tree over the game's features, fitted to an agent's turns and the actions it took."""

    name = "imitator"

    def __init__(self, turns: Sequence[tuple[Observation, str]]) -> None:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.tree import DecisionTreeClassifier

        self._known: dict[object, Mapping[str, float]] = {}
        self._columns = DictVectorizer(sparse=False)
        self._tree = None
        if turns:
            inputs = self._columns.fit_transform([observation.features for observation, _ in turns])
            tree = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
            self._tree = tree.fit(inputs, [action for _, action in turns])

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        situation = (observation.legal, *observation.features.values())
        if situation not in self._known:
            self._known[situation] = {self._likeliest(observation): 1.0}
        return self._known[situation]

    def _likeliest(self, observation: Observation) -> str:
        if self._tree is None:
            return observation.legal[0]
        [chances] = self._tree.predict_proba(self._columns.transform([observation.features]))
        by_action = dict(zip(self._tree.classes_, chances, strict=True))
        return max(observation.legal, key=lambda action: by_action.get(action, 0.0))
