"""Imports point one way."""

import ast
from functools import cache

from helpers import ROOT

LAYERS = [
    "core",
    "games",
    "models",
    "agents",
    "playbooks",
    "learners",
    "storage",
    "runtime",
    "evaluation",
    "experiments",
    "training",
    "report",
    "api",
    "agent_env",
    "cli",
]
# A feature's folder cuts across the layers, so each of its modules is placed on its own.
FEATURES = {
    "forecasts": {
        "core": ["questions"],
        "agents": ["prompting"],
        "evaluation": ["grading"],
        "report": ["view"],
    },
    "matches": {"core": ["table"], "agents": ["prompting"], "evaluation": ["winnings"]},
    "exploitability": {"experiments": ["best_response"], "report": ["measuring"]},
}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "agentpro").rglob("*.py")
    if file.parent.name != "agentpro" or not file.name.startswith("__")
}


@cache
def imports(module):
    """The modules of ours that it names, at any depth of its code."""
    names = set()
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & FILES.keys()


def layer(module):
    """Those of a feature's modules that are not placed belong with the games."""
    _, folder, *within = module.split(".")
    if folder in FEATURES:
        folder = next(
            (name for name, files in FEATURES[folder].items() if within and within[0] in files), "games"
        )
    return LAYERS.index(folder)


def test_no_module_imports_from_a_higher_layer():
    assert [
        (module, other) for module in FILES for other in imports(module) if layer(other) > layer(module)
    ] == []
