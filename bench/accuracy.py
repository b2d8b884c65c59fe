"""Trains and adapts on simulated scenarios, and prints the tables of docs/accuracy.md.

Accuracy is that of single windows of the truth. "Unknown" counts the flowgraph's decisions.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

os.environ |= {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "GR_CONF_LOG_LOG_LEVEL": "error",
}

import numpy as np
from gnuradio import ltssei
from gnuradio.ltssei.model.drift import DriftMonitor
from gnuradio.ltssei.simulation.scenarios import SCENARIOS, WAVEFORMS, Scenario
from gnuradio.ltssei.simulation.world import TAKES, World, simulate

CASES = SCENARIOS | {name: Scenario(waveform=name, ageing=0.05) for name in WAVEFORMS}
CASES["bursty"] = Scenario(waveform="gfsk", ageing=0.05, kind="bursty")
CASES["weak-gfsk"] = replace(SCENARIOS["weak"], waveform="gfsk")
Result = dict[str, Any]


def unknown_share(decisions: list) -> float:
    return float(np.mean([decision.emitter is None for decision in decisions]))


def trial(case: str, seed: int, generator: str | None) -> Result:
    """`case` is NAME[:METHOD[:no-augment|:quarter|:no-emulation]]."""
    name, method, variant = (*case.split(":"), "", "")[:3]
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        if generator:
            subprocess.run(
                [sys.executable, "-B", generator, name, data, "--seed", str(seed)], check=True
            )
        else:
            simulate(data, CASES[name], seed)
        for emitter in (data / "source").iterdir() if variant == "quarter" else []:
            for path in sorted(emitter.iterdir())[2 * TAKES["source"] // 4 :]:
                path.unlink()
        before = ltssei.train(
            data / "source", seed=seed, settings={"augment": variant != "no-augment"}
        ).model
        settings = {"emulate_receiver": variant != "no-emulation"}
        after = ltssei.adapt(
            before,
            data / "source",
            data / "target",
            method=method or "auto",
            seed=seed,
            settings=settings,
        ).model
        scores, monitor = ltssei.evaluate(after, data / "truth"), DriftMonitor()
        monitor.update(ltssei.identify(before, data / "target"))
        return {
            "unadapted": ltssei.evaluate(before, data / "truth").accuracy,
            "adapted": scores.accuracy,
            "recordings": scores.recording_accuracy,
            "trusted": after.provenance.trusted,
            "monitor fired": monitor.alarm,
            "truth unknown": unknown_share(ltssei.identify(after, data / "truth")),
            "strangers unknown": unknown_share(ltssei.identify(after, data / "strangers")),
        }


def chain(seed: int, days: int = 13) -> Result:
    """Each model comes from the last. Ageing adds up, and one emitter is away on days 4 to 8."""
    world, accuracies = World(replace(SCENARIOS["moved"], path=0.04), seed), []
    with tempfile.TemporaryDirectory() as scratch:
        source, today = Path(scratch) / "source", Path(scratch) / "today"
        world.write_labelled(source, TAKES["source"])
        model = ltssei.train(source, seed=seed).model
        for day in range(1, days + 1):
            world.next_day()
            world.write_day(today, absent=0 if 4 <= day <= 8 else None)
            model = ltssei.adapt(model, source, today / "target", seed=seed).model
            accuracies.append(round(ltssei.evaluate(model, today / "truth").accuracy, 4))
            shutil.rmtree(today)
    return {"accuracy by day": accuracies}


def logged(case: str, seed: int, generator: str | None) -> Result:
    result = chain(seed) if case == "chain" else trial(case, seed, generator)
    print(json.dumps({"case": case, "seed": seed} | result), file=sys.stderr, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=list(SCENARIOS), help=f"{trial.__doc__} Or `chain`."
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    parser.add_argument(
        "--generator",
        help="a script to run instead of our simulator, as SCRIPT NAME FOLDER --seed N",
    )
    arguments = parser.parse_args()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {
            case: [pool.submit(logged, case, seed, arguments.generator) for seed in arguments.seeds]
            for case in arguments.cases
        }
        print(
            "| Case | Unadapted | Adapted | Worst | Recordings | Trusted | Monitor fired "
            "| Truth unknown | Strangers unknown |"
        )
        print("| --- " * 9 + "|")
        for case, futures in jobs.items():
            runs = [future.result() for future in futures]
            if case == "chain":
                print(f"| chain | {' / '.join(str(run['accuracy by day']) for run in runs)} |")
                continue
            mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
            cells = [
                f"{value:.4f}"
                for value in (
                    mean["unadapted"],
                    mean["adapted"],
                    min(run["adapted"] for run in runs),
                )
            ]
            cells += [
                f"{mean['recordings']:.2f}",
                *(
                    f"{mean[key] * len(runs):.0f} of {len(runs)}"
                    for key in ("trusted", "monitor fired")
                ),
            ]
            cells += [
                f"{mean['truth unknown']:.1%}",
                f"{mean['strangers unknown']:.0%}",
            ]
            print(f"| `{case}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
