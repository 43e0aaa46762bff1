"""Short calls and runs against a loopback server."""

from pathlib import Path

from hypothesis import settings

from agentpro import evaluate
from agentpro.core.model import Field, Request
from agentpro.core.sync import together, wait
from agentpro.models import ServedModel

KEY = "planted/0123456789+abcdef"
ASK = Request(({"role": "user", "content": "Legal actions: hit, stand."},), (Field("Action"),))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def model_on(server, **settings):
    return ServedModel("openai:m", **{"base_url": server.url} | settings)


def ask(model, times=1):
    return wait(together(model.generate(ASK) for _ in range(times)))


def play(server, **options):
    options = {"model": "openai:m", "base_url": server.url, "hands": 3, "report": False} | options
    return evaluate("blackjack", **options)


def files_with(text):
    return [file for file in Path().rglob("*") if file.is_file() and text.encode() in file.read_bytes()]
