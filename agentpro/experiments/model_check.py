"""Try a model with a few calls, to learn what works before a run depends on it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from random import Random
from time import monotonic

from agentpro.agents.parser import read_action, read_fields
from agentpro.core.errors import ServiceError
from agentpro.core.model import CUT_OFF, USUAL_CONTEXT, Field, Model, Reply, Request, Usage, traits_of
from agentpro.core.sync import together
from agentpro.models import ServedModel

_ACTION = Field("Action", "hit or stand", ("hit", "stand"))
_NOTES = (Field("Self-belief", "what you hold"), Field("World-belief", "what the dealer may hold"))
_AT_ONCE = 4
_LONGEST_CONTEXT = 16_384  # A check should not cost a million tokens.
_TOKENS_PER_LINE = 15  # Of the long prompt's lines, in a tokenizer that spells out digits.
_FEWEST_TOKENS_PER_LINE = 11  # Each has ten words and two marks.
_LONG_SHARE = 0.8  # Of the context. A run's prompts stay within four fifths of it.


@dataclass(frozen=True)
class Finding:
    """The result of one check. `advice` says what to change, and is empty if all is well."""

    check: str
    result: str
    advice: str = ""


async def check_model(model: Model, context_tokens: int | None) -> AsyncIterator[Finding]:
    """Make up to eight calls, and yield the findings as they come. Raises if the first call fails.

    Without `context_tokens`, the model's own context is tried.
    """
    reply = await model.generate(_request(12, (_ACTION,)))  # It may also load the model, so is not timed.
    yield _reads_a_move(reply)
    if isinstance(model, ServedModel):
        yield _server(model, reply)
    reply, seconds = await _timed(model, _request(13, (*_NOTES, _ACTION)))
    yield _reads_the_fields(reply)
    yield _tokens(model, reply, seconds)
    yield await _speed(model)
    if isinstance(model, ServedModel):
        context = model.context_tokens or context_tokens or await model.find_context() or USUAL_CONTEXT
        yield await _long_prompt(model, min(context, _LONGEST_CONTEXT))


def without_resume(error: ServiceError) -> str:
    """The error's message, less the advice that only suits a run."""
    return str(error).removesuffix(" Rerun to resume.")


def _request(total: int, form: tuple[Field, ...], history: str = "") -> Request:
    lines = ", then ".join(f'a line that starts "{field.label}:" and gives {field.hint}' for field in form)
    system = f"You are playing Blackjack. Reply with {lines}. Write nothing else."
    user = f"{history}Legal actions: hit, stand.\nYour total is {total}, and the dealer shows a ten."
    return Request(({"role": "system", "content": system}, {"role": "user", "content": user}), form, total)


async def _timed(model: Model, request: Request) -> tuple[Reply, float]:
    start = monotonic()
    reply = await model.generate(request)
    return reply, monotonic() - start


def _reads_a_move(reply: Reply) -> Finding:
    if reply.problem:
        advice = "Raise max_tokens." if reply.problem == CUT_OFF else "Check its content filter and parser."
        return Finding("Move", f"none, since {reply.problem}", advice)
    if action := read_action(reply.text, _ACTION.choices):
        return Finding("Move", f"read as {action}")
    if reply.reasoning and not reply.text.strip():
        return Finding("Move", "none: all its text came as reasoning", "Check the server's reasoning parser.")
    advice = "Expect fallbacks. Try a larger model, or run this one as hf:, where every move is legal."
    return Finding("Move", f"none in {reply.text[:80]!r}", advice)


def _server(model: ServedModel, reply: Reply) -> Finding:
    facts = [f"{model.endpoint.host} answers as {reply.served_by or 'a model that it does not name'}"]
    if model.dialect.streams and not model.settings.stream:
        facts.append("only when streamed, which is done for you")
    if model.dialect.limit_name != model.endpoint.token_limit_name:
        facts.append(f"and is sent the token limit as {model.dialect.limit_name}")
    if reply.dropped:
        facts.append(f"and is not sent {reply.dropped}, which it refuses")
    return Finding("Server", ", ".join(facts))


def _reads_the_fields(reply: Reply) -> Finding:
    found = {} if reply.problem else read_fields(reply.text, (*_NOTES, _ACTION))
    if missing := [field.label for field in _NOTES if field.label not in found]:
        advice = "Beliefs and reflections may go unread. Try a larger model."
        if reply.problem == CUT_OFF:
            advice = "Raise max_tokens."
        return Finding("Fields", f"{' and '.join(missing)} missing", advice)
    return Finding("Fields", "both beliefs read")


def _tokens(model: Model, reply: Reply, seconds: float) -> Finding:
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return Finding("Tokens", "not reported", "Costs will be unknown. Limit runs with --max-calls.")
    result = f"{reply.prompt_tokens} in and {reply.completion_tokens} out, in {seconds:.2f} s"
    if reply.reasoning:
        result += ", with reasoning"
    if cost := Usage.of(model.name, reply).cost_at(traits_of(model).prices):
        result += f"; 1,000 such calls cost {1000 * cost:.3g}"
    return Finding("Tokens", result)


async def _speed(model: Model) -> Finding:
    _, alone = await _timed(model, _request(14, (_ACTION,)))
    start = monotonic()
    await together(model.generate(_request(15 + extra, (_ACTION,))) for extra in range(_AT_ONCE))
    batch = max(monotonic() - start, 1e-6)
    result = f"{alone:.2f} s for one move, {batch:.2f} s for {_AT_ONCE} at once"
    result += f" ({_AT_ONCE * 60 / batch:,.0f} calls per minute)"
    if isinstance(model, ServedModel) and model.traffic.retries:
        result += f"; {model.traffic.retries} retries ({model.traffic.last_fault})"
        advice = "Set rpm or concurrency to what the service allows, or raise timeout."
        return Finding("Speed", result, advice)
    return Finding("Speed", result)


async def _long_prompt(model: ServedModel, context_tokens: int) -> Finding:
    random = Random(0)
    lines = int(context_tokens * _LONG_SHARE / _TOKENS_PER_LINE)
    history = "".join(
        f"Earlier you held {random.randint(12, 21)}, and the dealer won that hand.\n" for _ in range(lines)
    )
    advice = f"Raise the server's context to {context_tokens:,} tokens, or lower context_tokens."
    try:
        reply = await model.generate(_request(19, (_ACTION,), history))
    except ServiceError as error:
        if "context" not in str(error):
            advice = "Long prompts would stop a run. Lower context_tokens, or mend the cause above."
        return Finding("Long prompt", without_resume(error), advice)
    if reply.prompt_tokens is None:
        return Finding("Long prompt", "answered, but with no token count to show that all was read")
    if reply.prompt_tokens < lines * _FEWEST_TOKENS_PER_LINE:
        return Finding("Long prompt", f"cut by the server to {reply.prompt_tokens:,} tokens", advice)
    return Finding("Long prompt", f"{reply.prompt_tokens:,} tokens read")
