"""Play a game at random, to learn what works before a run depends on it, and to tell if it has changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from agentpro.agents.llm import LLMAgent
from agentpro.agents.parser import read_action
from agentpro.agents.prompts import Prompts
from agentpro.core.errors import GameError
from agentpro.core.game import Game, Simulation
from agentpro.core.records import Hand, Observation
from agentpro.core.sync import wait
from agentpro.experiments.model_check import Finding
from agentpro.games.bots import RandomBot
from agentpro.games.rlcard import audit
from agentpro.games.rlcard.env import EnvGame, Margin, NetWins
from agentpro.games.sampling import failures_explained, random_turns, sample_hands, sample_views, seed_fault
from agentpro.games.solving.walk import Unsolvable, check_solvable
from agentpro.models.scripted import ScriptedModel

_MOST_TURNS = 20_000  # Fewer hands are played where they are long.
_EXAMPLES = 3
_FINGERPRINT_HANDS = 20
_LONG_HAND = 2000  # Turns. One such hand is sample enough.
_PROMPT_HANDS = 20
_PROMPT_TURNS = 60  # Of each hand.


def check_game(game: Game, hands: int) -> Iterator[Finding]:
    """The findings, as they come. If a hand cannot be played to its end, that is the only one."""
    try:
        [first] = sample_hands(game, RandomBot(), 1)
        affordable = max(2, _MOST_TURNS // max(1, len(first.decisions)))
        played = sample_hands(game, RandomBot(), min(hands, affordable))
    except GameError as error:
        yield Finding("Hands", f"{error}.", "Fix that, and check again.")
        return
    turns = sum(len(hand.decisions) for hand in played) / len(played)
    ended = f"{len(played)} random hands ended, with {game.seats} seats and {turns:.1f} turns each."
    yield Finding("Hands", ended)
    with failures_explained(game):
        views = list(sample_views(game))
        yield _rules(game)
        yield _seeds(game)
        yield _payoffs(played)
        yield _winning(game)
        if isinstance(game, EnvGame) and not game.vetted:
            yield from _what_seats_see(game)
        yield _actions(game, views)
        yield _learners(game, views)
        yield _opponents(game)


def _rules(game: Game) -> Finding:
    if game.rules.strip():
        return Finding("Rules", f"{len(game.rules.split())} words.")
    return Finding("Rules", "A model is told only the game's name.", "Give the game a `rules` string.")


def _seeds(game: Game) -> Finding:
    fault = seed_fault(game)
    if fault is None:
        return Finding("Seeds", "A seed fixes the hand, and seeds differ.")
    problem, _, fix = fault.partition(". ")
    return Finding("Seeds", f"{problem.format(game=game.name)}.", fix)


def _payoffs(hands: Sequence[Hand]) -> Finding:
    payoffs = [payoff for hand in hands for payoff in hand.payoffs]
    if len(hands) > 1 and len({hand.payoffs for hand in hands}) == 1:
        fix = "Make sure that `get_payoffs` gives what each seat won in this hand, in seat order."
        return Finding("Payoffs", f"Every hand paid {hands[0].payoffs}.", fix)
    zero_sum = all(abs(sum(hand.payoffs)) < 1e-9 for hand in hands)
    means = [sum(by_seat) / len(hands) for by_seat in zip(*(hand.payoffs for hand in hands), strict=True)]
    return Finding(
        "Payoffs",
        f"From {min(payoffs):g} to {max(payoffs):g}, and {'' if zero_sum else 'not '}zero-sum. "
        f"Means by seat: {', '.join(f'{mean:+.2f}' for mean in means)}.",
    )


def _winning(game: Game) -> Finding:
    scorers = game.scorers()
    if any(isinstance(scorer, NetWins) for scorer in scorers):
        return Finding("Winning", "A seat wins if the env's `winners` names it.")
    if any(isinstance(scorer, Margin) for scorer in scorers):
        return Finding("Winning", "A seat wins if it is paid more than the others' average.")
    return Finding("Winning", "A seat wins if its payoff is above zero.")


def _what_seats_see(game: EnvGame) -> Iterator[Finding]:
    for check, fault, all_well in (
        ("State", audit.only_numbers(game, game.reader), "A model is shown named facts."),
        ("Secrets", audit.exposed_hand(game, game.reader), "No seat was seen to be shown another's hand."),
    ):
        yield Finding(check, *fault) if fault else Finding(check, all_well)
    yield _moves(game)


def _moves(game: EnvGame) -> Finding:
    """What the other seats are told of each kind of move, with a few examples of it."""
    sentences = []
    for told, moves in audit.sample_moves(game, game.reader).items():
        examples = ", ".join(f"`{move}`" for move in moves[:_EXAMPLES])
        if told is None:
            sentences.append(f"Held back from the other seats: moves such as {examples}.")
        elif told:
            sentences.append(f"Told to the other seats only as `{told}`: moves such as {examples}.")
        else:
            sentences.append(f"Shown to every seat: moves such as {examples}.")
    fault = audit.held_back_moves(game, game.reader)
    return Finding("Moves", " ".join(sentences) or "The env records none.", fault.fix if fault else "")


def _actions(game: Game, views: Sequence[Observation]) -> Finding:
    fix = "Return distinct words from `_decode_action`, or give the env a `name_action`."
    for legal in dict.fromkeys(tuple(view.legal) for view in views):
        for name in legal:
            if (read := read_action(f"Action: {name}", legal)) != name:
                return Finding("Actions", f"`Action: {name}` is read as {read or 'no move'}.", fix)
    if audit.numbered_actions(game):
        return Finding("Actions", "Actions are named only by their ids, which tell a model nothing.", fix)
    names = {name for view in views for name in view.legal}
    return Finding("Actions", f"Each of the {len(names)} that came up can be named in a reply.")


def _learners(game: Game, views: Sequence[Observation]) -> Finding:
    if not any(view.features for view in views):
        return Finding("Learners", "Those that read single hands. For a tally and grounded, add `features`.")
    if len({frozenset(view.features) for view in views}) > 1:
        return Finding("Learners", "The features change their names.", "Return the same names at every turn.")
    if not (isinstance(state := game.deal(0), Simulation) and state.can_redeal):
        return Finding("Learners", "Every method. For a tally of re-deals, add `redeal`.")
    return Finding("Learners", "Every method, with every kind of evidence.")


def _opponents(game: Game) -> Finding:
    networks = "A dqn or a dmc can be trained." if game.encoding() else "For a dqn, add an `obs` of numbers."
    try:
        check_solvable(game)
    except Unsolvable as reason:
        return Finding("Opponents", f"{networks} {reason}")
    return Finding("Opponents", f"{networks} It looks small enough for regret, equilibrium and exploit.")


def sample_prompts(game: Game) -> dict[int, str]:
    """For each seat with a choice, all that a vanilla agent sends to its model midway through a hand."""
    views: dict[int, Observation] = {}
    for seed in range(_PROMPT_HANDS):
        if len(views) < game.seats:
            views = _middle_choices(game, seed) | views
    prompts = {}
    for seat, view in sorted(views.items()):
        model = ScriptedModel(f"Action: {view.legal[0]}")
        wait(LLMAgent(game, model, prompts=Prompts.load("full")).act(view, [], 0))
        prompts[seat] = model.requests[0].prompt
    return prompts


def _middle_choices(game: Game, seed: int) -> dict[int, Observation]:
    """The middle one of each seat's choices, early in a random hand."""
    choices: dict[int, list[Observation]] = defaultdict(list)
    for view, _ in islice(random_turns(game, seed), _PROMPT_TURNS):
        if len(view.legal) > 1:
            choices[view.seat].append(view)
    return {seat: views[len(views) // 2] for seat, views in choices.items()}


def behaviour(game: Game) -> str | None:
    """The moves and payoffs of some random hands, which show a change wherever in a game's code it is.

    None for a game that fails, or whose hands a seed does not fix.
    """

    def sample() -> str:
        hands = sample_hands(game, RandomBot(), 1)
        if len(hands[0].decisions) <= _LONG_HAND:
            hands = sample_hands(game, RandomBot(), _FINGERPRINT_HANDS)
        return repr([([made.action for made in hand.decisions], hand.payoffs) for hand in hands])

    try:
        return first if (first := sample()) == sample() else None
    except GameError:
        return None
