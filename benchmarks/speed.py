"""Speed and memory, as ratios within one run: python benchmarks/speed.py [--gguf FILE] [PART...]

Run it on an idle machine. The comparison with llama-server needs that program on PATH and a GGUF file
of the same model; docs/speed.md says how to make one.
"""

import argparse

import speed_engine
import speed_plumbing

from agentpro.models import DEFAULT_MODEL

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["engine", "http", "hands", "dask"])
    parser.add_argument("--model", default=DEFAULT_MODEL.removeprefix("hf:"))
    parser.add_argument("--gguf", action="append", default=[])
    options = parser.parse_args()
    parts = {
        "engine": lambda: speed_engine.measure(options.model, options.gguf),
        "http": speed_plumbing.http,
        "hands": speed_plumbing.hands,
        "dask": speed_plumbing.dask,
    }
    print("| Work | Ratio | From |\n| --- | --- | --- |")
    for part in options.parts:
        for row in parts[part]():
            print(f"| {' | '.join(row)} |", flush=True)
