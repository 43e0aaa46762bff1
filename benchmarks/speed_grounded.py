"""Default `grounded` against that of an earlier checkout: python benchmarks/speed_grounded.py CHECKOUT

A scripted model stands in, so only the learner's own work is timed, in seconds of CPU.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

TABLES = {"leduc-holdem": "bluffs-too-much", "limit-holdem": "dqn,dmc,rule"}
PROGRAM = """
import sys, agentpro
def reply(request):
    legal = request.form[-1].choices
    return f"Action: {legal[0]}" if legal else "Playbook: When to_call > 0: call"
options = {"opponents": sys.argv[2], "hands": 1, "before": False, "report": False}
agentpro.learn(sys.argv[1], method="grounded", model=agentpro.ScriptedModel(reply), **options)
"""


def cpu_seconds(checkout: Path, game: str) -> float:
    start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-c", PROGRAM, game, TABLES[game]], cwd=folder, env=environment, check=True
        )
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start


if __name__ == "__main__":
    for game in TABLES:
        now, earlier = (
            cpu_seconds(checkout, game) for checkout in (Path(__file__).parent.parent, Path(sys.argv[1]))
        )
        print(f"| {game} | {now / earlier:.2f} ({now:.0f} s against {earlier:.0f} s) |", flush=True)
