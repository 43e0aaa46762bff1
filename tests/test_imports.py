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
    return LAYERS.index(module.split(".")[1])


def test_no_module_imports_from_a_higher_layer():
    assert [
        (module, other) for module in FILES for other in imports(module) if layer(other) > layer(module)
    ] == []
