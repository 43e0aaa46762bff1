"""Limit Hold'em's bots: `rule`, and `cfr`, whose table train_examples/train_cfr.py makes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.fingerprints import digest
from agentpro.games.holdem.strength import HOLE_INDEX, buckets

FOLD, CALL, RAISE = range(3)
BRANCHES = {"fold": FOLD, "check": CALL, "call": CALL, "raise": RAISE}
CERTAIN = 255  # The table's chances are whole numbers out of this.


class RuleBot(Bot):
    """Bets by hand strength and pot odds."""

    name = "rule"

    def strategy(self, view: Any) -> Mapping[str, float]:
        # The chance of being ahead of every opponent, were their cards random.
        ahead = view.strength ** (len(view.live) - 1)
        if "raise" in view.legal and ahead > 0.6 + 0.08 * view.raise_counts[view.street]:
            return {"raise": 1.0}
        if "check" in view.legal:
            return {"check": 1.0}
        return {"call" if ahead > view.pot_odds or view.draw else "fold": 1.0}


class CFRBot(Bot):
    """Looks up its mixed strategy by the betting so far and the bucket of its cards."""

    name = "cfr"

    def __init__(self, path: Path, *, standard: bool) -> None:
        try:
            with np.load(path, allow_pickle=False) as table:
                self._children, self._first_row = table["children"].tolist(), table["first_row"].tolist()
                self._fold, self._raise = table["chances"]
                trained_on_standard = bool(table["standard"])
        except OSError as error:
            raise InputError(f"Cannot read the cfr table {path}: {error.strerror or error}.") from None
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError, ZlibError):
            raise InputError(f"{path} is not a table from train_examples/train_cfr.py.") from None
        if trained_on_standard != standard:
            raise InputError(f"{path} is for the other order of betting. See --standard in train_cfr.py.")
        self.label = self.name if path.parent == DATA else f"{self.name}@{digest(path.read_bytes().hex())}"

    def strategy(self, view: Any) -> Mapping[str, float]:
        node = 0
        for move in view.moves:
            node = self._children[node][BRANCHES[move.action]]
        row = self._first_row[node] + buckets(view.board)[HOLE_INDEX[view.hole]]
        fold, more = int(self._fold[row]), int(self._raise[row])
        stay = "check" if "check" in view.legal else "call"
        shares = {"fold": fold, stay: CERTAIN - fold - more, "raise": more}
        return {action: share / CERTAIN for action, share in shares.items() if share}
