"""Makes a run of a game log that the Agent-Pro authors published at github.com/zwq2018/Agent-Pro."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from agentpro.agents.parser import read_action
from agentpro.api.run_folders import slug
from agentpro.core.errors import AgentProError, InputError
from agentpro.core.files import MEGABYTE, SAVE, read_json, typed_path
from agentpro.core.records import Decision, Hand
from agentpro.core.scorer import add_scores
from agentpro.core.seeds import derive
from agentpro.evaluation.summary import Totals
from agentpro.experiments.summaries import record_summary, summarise
from agentpro.games import load_game
from agentpro.games.blackjack.rules import STANDARD, count
from agentpro.games.blackjack.solver import BlackjackRegret
from agentpro.games.blackjack.view import BlackjackView, describe_end
from agentpro.games.cards import FROM_RLCARD, codes
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.view import ACTIONS, describe_betting
from agentpro.report.page import write_page
from agentpro.runtime.budget import PriceList
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run
from agentpro.storage.store import writing

LARGEST_LOG = 200 * MEGABYTE

_CARD = re.compile(r"\b[SHDC][2-9TJQKA]\b")
_RESULTS = {"player win": 1.0, "draw": 0.0, "player lose": -1.0}
_UNUSABLE = (AgentProError, LookupError, TypeError, ValueError, AttributeError, StopIteration)


def import_log(file: Path, out: Path | None = None) -> Run:
    """Store the log's finished games. Blank, unfinished and self-contradictory ones count as skipped."""
    game_name, hands, skipped = _read_log(file)
    game, name = load_game(game_name), slug(re.sub(r"(?i)(\.json)?(\.gz)?$", "", file.name))
    seat, seats = hands[0].seat, len(hands[0].payoffs)
    settings = {
        "source": "the authors' logs",
        "game": game.name,
        "agent": name,
        "seats": seats,
        "opponents": [f"P{(seat + step) % seats}" for step in range(1, seats)],
        "log": sha256(repr([(hand.seed, hand.payoffs) for hand in hands]).encode()).hexdigest()[:16],
    }
    folder = typed_path(out) if out else SAVE / name
    with writing(folder) as store:
        store.claim(RunIdentity(settings))
        for number, hand in enumerate(hands):
            store.add_hand("play", number, hand)
        summary = summarise(store, Totals(game.stake).extend(hands), "play", game.unit, PriceList())
        summary["skipped"] = skipped
        record_summary(store, summary)
    run = Run(folder)
    write_page([run], folder / "report.html")
    return run


def _read_log(path: Path) -> tuple[str, list[Hand], int]:
    """The log's game, its hands, and the number of records that gave none."""
    records = read_json(path, "log", list[Any], LARGEST_LOG)
    is_blackjack = any(isinstance(record, dict) and "final hands" in record for record in records)
    games: list[Any] = records if is_blackjack else list(_holdem_games(records))
    hands: list[Hand] = []
    for game in games:
        with suppress(*_UNUSABLE):
            hands.append(_blackjack_hand(game) if is_blackjack else _holdem_hand(game))
    if not hands:
        raise InputError(f"{path} holds no finished game in either of the Agent-Pro authors' log formats.")
    seen: Counter[int] = Counter()
    for number, hand in enumerate(hands):
        # A deal is known by its opening cards. The Hold'em logs repeat deals; the Blackjack ones do not.
        seen[hand.seed] += 1
        hand.deal, hand.seed = number, derive(hand.seed, seen[hand.seed]) if is_blackjack else hand.seed
    return "blackjack" if is_blackjack else "limit-holdem", hands, len(games) - len(hands)


def _cards(text: str) -> list[int]:
    return [FROM_RLCARD[code] for code in _CARD.findall(text.upper())]


def _blackjack_hand(record: Any) -> Hand:
    """The actions are inferred from the final hands, which is what was really played."""
    cards, dealer = (_cards(str(record["final hands"][who])) for who in ("player", "dealer"))
    payoff = _RESULTS[" ".join(record["settlement"].lower().split()).rstrip(".")]
    if len(cards) < 2 or len(set(cards + dealer)) < len(cards + dealer):
        raise ValueError("not a hand from one deck")
    ours, theirs = count(cards)[0], count(dealer)[0]
    if payoff != STANDARD.payoff(ours, theirs):
        raise ValueError("the settlement does not follow from the cards")
    actions = ["hit"] * (len(cards) - 2) + ["stand"] * (ours <= 21)
    replies: list[str] = []
    for turn in record.get("dialogue") or []:
        if turn.get("system") or not replies:  # A turn with no system text is the self-check of the last.
            replies.append(str(turn.get("assistant", "")).strip())
        else:
            replies[-1] += f"\n\n{str(turn.get('assistant', '')).strip()}"
    decisions = [
        Decision(action, 0, BlackjackView(0, (tuple(cards[:held]),), dealer[1]).text)
        for held, action in enumerate(actions, 2)
    ]
    for decision, reply in zip(decisions, replies, strict=False):
        decision.notes["Reply"] = reply
    end = describe_end(cards, dealer)
    table = {"hands": [codes(cards)], "dealer": codes(dealer)}
    hand = Hand(
        0, derive(*cards[:2], *dealer[:2]), 0, (payoff,), decisions, outcome=end, revealed=end, cards=table
    )
    add_scores(hand, [BlackjackRegret()], [None])
    return hand


def _holdem_games(records: list[Any]) -> Iterator[tuple[list[Any], Any]]:
    """Each game's chats with the model, and its result or None."""
    chats: list[Any] = []
    for record in records:
        if isinstance(record, dict):
            yield chats, record.get("result")
            chats = []
        elif record:
            if chats and _hole_text(record) != _hole_text(chats[-1]):
                yield chats, None
                chats = []
            chats.append(record)
    if chats:
        yield chats, None


def _hole_text(chat: Any) -> str | None:
    found = re.search(r"hand is (\[[^]]{0,40}\])", str(chat))
    return found and found[1].replace("\\", "")


def _holdem_hand(game: tuple[list[Any], Any]) -> Hand:
    """The logs show only the agent's cards, and the betting up to its last turn."""
    chats, result = game
    payoffs = tuple(float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", str(result)))
    turns = [_holdem_turn(chat) for chat in chats]
    seat, hole, board, moves, _ = turns[-1]
    if not 2 <= len(payoffs) <= 9 or len(hole) != 2:
        raise ValueError("not a finished hand")
    small_blind = ((moves[0][0] if moves else seat) - 2) % len(payoffs)
    state = HoldemState([tuple(hole)] * len(payoffs), board, small_blind)
    replies = {len(turn[3]): turn[4] for turn in turns}
    decisions = []
    for number, (actor, action) in enumerate([*moves, (seat, "")]):
        view = state.observe()
        if view.seat != actor:
            raise ValueError("the betting is out of turn")
        decision = Decision(action, actor)
        if actor == seat:
            decision.situation, decision.notes["Reply"] = view.text, replies.get(number, "")
            decision.action = action or read_action(replies[number], view.legal) or ""
        if decision.action:
            state.apply(decision.action)
            decisions.append(decision)
    holes = [codes(hole) if other == seat else [] for other in range(len(payoffs))]
    end = "\n".join([*describe_betting(state.moves, seat), "The log has no more of this hand."])
    table = {"holes": holes, "board": codes(board), "small_blind": small_blind}
    return Hand(0, derive(*hole), seat, payoffs, decisions, outcome=end, revealed=end, cards=table)


def _holdem_turn(chat: Any) -> tuple[int, list[int], list[int], list[tuple[int, str]], str]:
    said = {message["role"]: message["content"] for message in chat}
    seat = int(re.findall(r"identity is player (\d)", said["system"])[0])
    # Prompts with an example hand show it first, so the game in play is the last one described.
    now = said["user"].rpartition("your hand is")[2]
    hole, board = re.findall(r"\[[^]]{0,80}\]", now)[:2]
    betting = now.partition("Currently")[2].partition("Please")[0]
    moves = [(int(who), what) for who, what in re.findall(rf"Player (\d) ({'|'.join(ACTIONS)})s", betting)]
    return seat, _cards(hole), _cards(board), moves, said["assistant"].strip()
