"""Runs the station's path with the paper's network and method, with no other options.

It trains `paper-a`, collects the later day with `ltssei live`, adapts by `lts-sei`, and prints the
accuracy of single windows of other recordings from that day, as in docs/papers.md.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

LTSSEI = Path(sys.executable).with_name("ltssei")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def station(scenario: str, given: argparse.Namespace, folder: Path) -> list[str]:
    seed, generator = given.seed, given.generator

    def ltssei(words: str) -> str:
        command: list[Any] = [LTSSEI, *words.split()]
        return subprocess.check_output(command, cwd=folder, text=True)

    def accuracy(model: str) -> str:
        return f"{json.loads(ltssei(f'evaluate {model} data/truth --json'))['accuracy']:.3f}"

    if generator:
        script = [sys.executable, "-B", generator, scenario, f"{folder}/data", f"--seed={seed}"]
        subprocess.run(script, check=True)
    else:
        ltssei(f"simulate data --scenario {scenario} --seed {seed}")
    start = cpu_seconds()
    ltssei(f"train data/source --arch {given.arch} -o first")
    ltssei("live first --input data/target --collect heard")
    sets = "--source data/source --target heard"
    adapted = json.loads(ltssei(f"adapt first {sets} --method {given.method} -o later --json"))
    minutes = (cpu_seconds() - start) / 60
    trusted = "yes" if adapted["trusted"] else "no"
    return [f"`{scenario}`", accuracy("first"), accuracy("later"), trusted, f"{minutes:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", default=["minutes", "months", "receiver", "navigation-b"]
    )
    parser.add_argument("--seed", type=int, default=300)
    parser.add_argument("--arch", default="paper-a")
    parser.add_argument("--method", default="lts-sei")
    parser.add_argument(
        "--generator",
        help="a script to run instead of our simulator, as SCRIPT NAME FOLDER --seed N",
    )
    arguments = parser.parse_args()
    print("| Scenario | Unadapted | Adapted | Trusted | CPU minutes |\n" + "| --- " * 5 + "|")
    for scenario in arguments.scenarios:
        with tempfile.TemporaryDirectory() as folder:
            cells = station(scenario, arguments, Path(folder))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
