"""Train the `cfr` opponent for heads-up Limit Hold'em. Needs numba, which the `dev` extra installs.

    python train_examples/train_cfr.py --out cfr.npz

This is external-sampling Monte Carlo CFR (Lanctot et al., 2009) with linear weights (Brown and Sandholm,
2019). The betting is the game's own, less folding when a check is free; the cards are bucketed as in
agentpro/games/holdem/abstraction.py. A stopped run goes on from its checkpoint when started again.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit

from agentpro import __version__
from agentpro.core.seeds import derive
from agentpro.games.holdem.bots import BRANCHES, CALL, CERTAIN, FOLD, RAISE
from agentpro.games.holdem.state import BIG_BLIND, HoldemState
from agentpro.games.holdem.strength import BUCKET_COUNTS, HOLES, buckets, hole_scores
from agentpro.games.holdem.view import BOARD_SIZES

FOLDED, SHOWDOWN = -1, -2
SCORE = 4  # In a table of boards, the place of a hole's final score, after its four buckets.
ROUNDS = 100
HOPELESS = -150.0  # In big blinds: an action with less regret than this is seldom tried.
FULL_TRAVERSAL_EVERY = 20
RAREST = 0.02  # Rarer actions are mostly sampling noise, and are dropped from the result.


class Tree(NamedTuple):
    """The betting tree, as arrays by node. Seat 0 is the small blind."""

    children: np.ndarray  # By branch; 0 where there is none.
    actor: np.ndarray  # A seat, or FOLDED or SHOWDOWN at the end of a hand.
    street: np.ndarray
    stake: np.ndarray  # At the end of a hand: seat 0's payoff after a fold, or what a showdown wins.
    first_row: np.ndarray  # A node has a row of regrets for each bucket, from this one on.


def betting_tree(standard: bool) -> tuple[Tree, int]:
    """The tree, read off the game itself, and its number of rows."""
    states = [HoldemState([(0, 1), (2, 3)], range(4, 9), small_blind=0, standard=standard)]
    nodes, rows = [], 0
    for state in states:
        children = [0, 0, 0]
        if len(state.live) == 1:
            nodes.append((children, FOLDED, 0, state.payoffs()[0], 0))
        elif state.actor is None:
            nodes.append((children, SHOWDOWN, 0, state.chips[0] / BIG_BLIND, 0))
        else:
            for action in state.legal:
                if action != "fold" or "check" not in state.legal:
                    children[BRANCHES[action]] = len(states)
                    states.append(state.copy().play([action]))
            nodes.append((children, state.actor, state.street, 0, rows))
            rows += BUCKET_COUNTS[state.street]
    kinds = np.int32, np.int8, np.int8, np.float32, np.int32
    return Tree(*map(np.array, zip(*nodes, strict=True), kinds)), rows


def sample_boards(count: int, seed: int) -> np.ndarray:
    """By board and hole: the bucket on each street, then the final score, which is 0 if they overlap."""
    random = np.random.default_rng(derive(seed, "cfr boards"))
    table = np.zeros((count, len(HOLES), 5), np.int16)
    for row in table:
        board = tuple(random.permutation(52)[:5].tolist())
        for street in range(4):
            row[:, street] = buckets(board[: BOARD_SIZES[street]])
        row[:, SCORE] = hole_scores(board)
    return table


@njit(_nrt=False)  # Counting references to the arrays at each call would take most of the time.
def regret_matching(regrets, row, children, node):
    """The chances of folding, calling and raising, in proportion to their positive regrets."""
    fold = max(regrets[row, FOLD], 0.0)
    call = max(regrets[row, CALL], 0.0)
    more = max(regrets[row, RAISE], 0.0)
    if fold + call + more == 0:
        fold, call, more = 1.0 * (children[node, FOLD] > 0), 1.0, 1.0 * (children[node, RAISE] > 0)
    total = fold + call + more
    return fold / total, call / total, more / total


@njit(_nrt=False)
def traverse(node, seat, cards, floor, tree, regrets, totals):
    """The value of `node` to `seat`, which tries all its actions while its opponent samples one.

    Actions with less regret than `floor` are skipped.
    """
    children, actor = tree.children, tree.actor[node]
    if actor == FOLDED:
        return 1.0 * tree.stake[node] * (1 - 2 * seat)
    if actor == SHOWDOWN:
        return 1.0 * tree.stake[node] * np.sign(cards[seat, SCORE] - cards[1 - seat, SCORE])
    row = tree.first_row[node] + cards[actor, tree.street[node]]
    chances = regret_matching(regrets, row, children, node)
    if actor != seat:
        for branch in range(3):
            totals[row, branch] += chances[branch]
        point = np.random.random()
        sampled = FOLD if point < chances[FOLD] else RAISE if point >= 1 - chances[RAISE] else CALL
        child = children[node, sampled]
        return traverse(child, seat, cards, floor, tree, regrets, totals)
    expected, tried = 0.0, 0
    for branch in range(3):
        child = children[node, branch]
        if child > 0 and (chances[branch] > 0 or regrets[row, branch] >= floor):
            tried |= 1 << branch
            value = traverse(child, seat, cards, floor, tree, regrets, totals)
            regrets[row, branch] += value
            expected += chances[branch] * value
    for branch in range(3):
        if tried & 1 << branch:
            regrets[row, branch] -= expected
    return expected


@njit
def iterate(deals, seed, boards, holes, tree, regrets, totals):
    """Draw that many deals, and traverse each once for each seat."""
    np.random.seed(seed)
    cards = np.zeros((2, 5), np.int16)
    while deals:
        board = np.random.randint(len(boards))
        first, second = np.random.randint(len(holes)), np.random.randint(len(holes))
        cards[0], cards[1] = boards[board, first], boards[board, second]
        if holes[first] & holes[second] or not cards[0, SCORE] or not cards[1, SCORE]:
            continue
        floor = HOPELESS if deals % FULL_TRAVERSAL_EVERY else -np.inf
        for seat in range(2):
            traverse(np.int32(0), seat, cards, floor, tree, regrets, totals)
        deals -= 1


def average_strategy(totals: np.ndarray) -> np.ndarray:
    """By row, the chances of folding and of raising, out of CERTAIN. A row that was never reached calls."""
    chances = totals / np.maximum(totals.sum(1, keepdims=True), 1e-30)
    chances[chances < RAREST] = 0
    chances /= np.maximum(chances.sum(1, keepdims=True), 1e-30)
    fold = np.round(CERTAIN * chances[:, FOLD])
    more = np.minimum(np.round(CERTAIN * chances[:, RAISE]), CERTAIN - fold)
    return np.stack([fold, more]).astype(np.uint8)


def train(options: argparse.Namespace) -> None:
    tree, rows = betting_tree(options.standard)
    boards = sample_boards(options.boards, options.seed)
    hole_bits = (1 << HOLES).sum(1)
    regrets, totals, done = np.zeros((rows, 3), np.float32), np.zeros((rows, 3), np.float32), 0
    settings = [options.deals, options.boards, options.seed, options.standard]
    checkpoint = Path(f"{options.out}.checkpoint")
    if checkpoint.exists():
        saved = np.load(checkpoint)
        if saved["settings"].tolist() != settings:
            raise SystemExit(f"{checkpoint} is from a run with other options. Delete it, or change --out.")
        regrets, totals, done = saved["regrets"], saved["totals"], int(saved["done"])

    for number in range(done + 1, ROUNDS + 1):
        seed = derive(options.seed, "cfr round", number) % 2**32
        iterate(-(-options.deals // ROUNDS), seed, boards, hole_bits, tree, regrets, totals)
        regrets *= number / (number + 1)
        totals *= (number / (number + 1)) ** 2
        save(checkpoint, np.savez, regrets=regrets, totals=totals, done=number, settings=settings)
        print(f"Round {number} of {ROUNDS}", flush=True)

    strategy = {"children": tree.children, "first_row": tree.first_row, "chances": average_strategy(totals)}
    flags = f"--deals {options.deals} --boards {options.boards} --seed {options.seed}"
    command = f"python train_examples/train_cfr.py {flags}{' --standard' * options.standard}"
    origin = {"command": command, "version": __version__}
    save(options.out, np.savez_compressed, standard=options.standard, **strategy, **origin)
    checkpoint.unlink()


def save(path: Path, write, **arrays) -> None:
    """Write the whole file, or leave the old one."""
    draft = Path(f"{path}.part")
    with draft.open("wb") as stream:
        write(stream, **arrays)
    draft.replace(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deals", type=int, default=30_000_000)
    parser.add_argument("--boards", type=int, default=40_000, help="how many boards the deals are drawn from")
    parser.add_argument("--standard", action="store_true", help="play limit-holdem-standard")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    train(options)
    print(f"Saved {options.out}. Seat it with --opponents cfr@{options.out}")
