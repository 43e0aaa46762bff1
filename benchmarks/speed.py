"""Speed and memory, as ratios within one run: python benchmarks/speed.py [PART...]

Run it on an idle machine. The parts `server` and `cache` need llama-server on PATH, and GGUF files of the
model; docs/benchmarks.md says how to make them.
"""

import argparse
from importlib import import_module

from agentpro.models import DEFAULT_MODEL

USUAL_PARTS = ["engine", "architectures", "http", "hands", "dask", "rollouts", "scaling"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(USUAL_PARTS)}, int8, server or cache")
    parser.add_argument("--model", default=DEFAULT_MODEL.removeprefix("hf:"))
    parser.add_argument("--dtype", help="our side's, in the part `server`")
    parser.add_argument("--gguf", action="append", default=[])
    options = parser.parse_args()
    arguments = {
        **dict.fromkeys(USUAL_PARTS, ()),
        **dict.fromkeys(["engine", "architectures", "int8"], (options.model,)),
        "server": (options.model, options.dtype, options.gguf),
        "cache": options.gguf[:1],
    }
    parts = options.parts or [*USUAL_PARTS, *(["server", "cache"] if options.gguf else [])]
    if unknown := set(parts) - set(arguments):
        parser.error(f"unknown part: {', '.join(unknown)}")
    if {"server", "cache"} & set(parts) and not options.gguf:
        parser.error("the parts server and cache need --gguf")
    print("| Work | Ratio | From |\n| --- | --- | --- |")
    for part in parts:
        # Imported one by one, so that torch is in no process whose memory is measured without a model.
        for row in import_module(f"speed_{part}").measure(*arguments[part]):
            print(f"| {' | '.join(row)} |", flush=True)
