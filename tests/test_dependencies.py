"""Every package that the code imports is declared, and pinned."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOLDERS = ("agentpro", "games", "train_examples", "benchmarks", "docs", "tests")


def names(requirements):
    return {re.match(r"[\w.-]*", line)[0].lower().replace("_", "-") for line in requirements}


def imported(folder):
    """The outside modules that the folder's files import, at any depth of their code."""
    modules = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    files = [*ROOT.glob("*.py"), *(file for folder in FOLDERS[1:] for file in (ROOT / folder).rglob("*.py"))]
    ours = {*FOLDERS, *(file.stem for file in files)}
    return {module.partition(".")[0] for module in modules} - ours - sys.stdlib_module_names


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions()


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_imported_package_is_declared(folder, distributions):
    extras = [name for name in EXTRAS if name != "dev" or folder != "agentpro"]
    declared = names([*PROJECT["dependencies"], *(line for name in extras for line in EXTRAS[name])])
    undeclared = [name for name in imported(folder) if not names(distributions.get(name, [name])) & declared]
    assert undeclared == []


def test_each_declared_package_is_pinned():
    declared = names([*PROJECT["dependencies"], *(line for lines in EXTRAS.values() for line in lines)])
    pinned = names((ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines())
    assert declared - pinned - {"agentpro"} == set()
