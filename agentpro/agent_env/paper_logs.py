"""Read the game logs that the Agent-Pro authors published at github.com/zwq2018/Agent-Pro."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentpro.agents.parser import read_action
from agentpro.core.errors import AgentProError, InputError
from agentpro.core.files import MEGABYTE, read_json
from agentpro.core.records import Decision, Hand
from agentpro.core.scorer import add_scores
from agentpro.core.seeds import derive
from agentpro.games.blackjack.rules import STANDARD, count
from agentpro.games.blackjack.solver import RegretScorer
from agentpro.games.blackjack.view import BlackjackView, describe_end
from agentpro.games.cards import FROM_RLCARD, codes
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.view import ACTIONS, describe_betting

LARGEST_LOG = 200 * MEGABYTE

_CARD = re.compile(r"\b[SHDC][2-9TJQKA]\b")
_RESULTS = {"player win": 1.0, "draw": 0.0, "player lose": -1.0}
_UNUSABLE = (AgentProError, LookupError, TypeError, ValueError, AttributeError, StopIteration)


@dataclass
class Log:
    game: str
    hands: list[Hand] = field(default_factory=list)
    skipped: int = 0


def read_log(path: str | Path) -> Log:
    """The finished games of a log. Blank, unfinished and self-contradictory ones are counted as skipped."""
    records = read_json(path, "log", list[Any], LARGEST_LOG)
    read: Callable[[Any], Hand]
    if any(isinstance(record, dict) and "final hands" in record for record in records):
        log, games, read = Log("blackjack"), iter(records), _blackjack_hand
    else:
        log, games, read = Log("limit-holdem"), _holdem_games(records), _holdem_hand
    seen: Counter[int] = Counter()
    for game in games:
        try:
            hand = read(game)
        except _UNUSABLE:
            log.skipped += 1
            continue
        # A deal is known by its opening cards. The Hold'em logs repeat deals; the Blackjack ones do not.
        seen[hand.seed] += 1
        if log.game == "blackjack":
            hand.seed = derive(hand.seed, seen[hand.seed])
        hand.deal = len(log.hands)
        log.hands.append(hand)
    if not log.hands:
        raise InputError(f"{path} holds no finished game in either of the Agent-Pro authors' log formats.")
    return log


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
    add_scores(hand, [RegretScorer()], [None])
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
