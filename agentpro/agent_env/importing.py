"""Turn one of the authors' logs into an ordinary run."""

import re
from hashlib import sha256
from pathlib import Path

from agentpro.agent_env.paper_logs import read_log
from agentpro.api.identity import slug
from agentpro.api.running import write_report
from agentpro.core.files import SAVE, typed_path
from agentpro.evaluation.summary import Totals
from agentpro.experiments.results import record_summary, summarise
from agentpro.games import load_game
from agentpro.runtime.budget import Budget
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run
from agentpro.storage.store import writing


def import_log(file: Path, out: Path | None = None) -> Run:
    log, name = read_log(file), slug(re.sub(r"(?i)(\.json)?(\.gz)?$", "", file.name))
    seat, seats = log.hands[0].seat, len(log.hands[0].payoffs)
    settings = {
        "source": "the authors' logs",
        "game": log.game,
        "agent": name,
        "seats": seats,
        "opponents": [f"P{(seat + step) % seats}" for step in range(1, seats)],
        "log": sha256(repr([(hand.seed, hand.payoffs) for hand in log.hands]).encode()).hexdigest()[:16],
    }
    game = load_game(log.game)
    folder, tally = typed_path(out) if out else SAVE / name, Totals(game.stake)
    with writing(folder) as store:
        store.claim(RunIdentity(settings))
        for number, hand in enumerate(log.hands):
            store.add_hand("play", number, hand)
            tally.add(hand)
        summary = summarise(store, tally, "play", game.unit, Budget())
        summary["skipped"] = log.skipped
        record_summary(store, folder, summary)
    return write_report(Run(folder))
