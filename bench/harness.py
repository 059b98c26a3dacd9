"""Runs fitline beside its peers: the same data, answers compared first, then alternating runs."""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FITLINE = [sys.executable, "-m", "fitline"]
SCRATCH = Path(os.environ.get("FITLINE_BENCH_DIR", Path(tempfile.gettempdir()) / "fitline-bench"))
# Idle BLAS and OpenMP threads spin for a while, and would slow whoever runs next.
SETTLE_SECONDS = 0.25


@dataclass
class Contest:
    """Each runner returns its answer: numbers that must agree, or a `Measured` holding them."""

    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    target: float | None = None  # the least ratio of the fastest peer's time to ours
    tolerance: float = 1e-6  # relative to the largest number in our answer
    megabytes: float | None = None  # the ceiling on our peak memory
    runs: int = 5


@dataclass
class Gauge:
    """A figure that has a bound and no peer."""

    label: str
    value: float
    at_most: float | None = None
    at_least: float | None = None


@dataclass
class Measured:
    """The answer of a runner that knows its own time or memory, such as another process."""

    answer: object
    seconds: float | None = None
    megabytes: float | None = None


def process(command, parse=lambda output: 0.0):
    """A runner that times a whole process, and parses the answer from what it prints."""

    def run():
        # A child's peak starts from its parent's size, so a small launcher stands between.
        launcher = Path(__file__).with_name("launch.py")
        done = subprocess.run(
            [sys.executable, "-S", launcher, *map(str, command)], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr}")
        seconds, megabytes = map(float, done.stderr.split()[-2:])
        return Measured(parse(done.stdout), seconds, megabytes)

    return run


def cached_file(name, write):
    """A generated input, written once by `write(path)`."""
    path = SCRATCH / name
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{name}")
        write(draft)
        draft.rename(path)
    return path


def _status_megabytes(key):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6


def _measure(runner):
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    on_linux = sys.platform == "linux"
    if on_linux:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _status_megabytes("VmRSS")
    start = time.perf_counter()
    answer = runner()
    seconds = time.perf_counter() - start
    added = _status_megabytes("VmHWM") - before if on_linux else float("nan")
    own = answer if isinstance(answer, Measured) else Measured(answer)
    return Measured(own.answer, own.seconds or seconds, own.megabytes or added)


def _compare_answers(contest):
    ours = np.ravel(_measure(contest.ours).answer).astype(float)
    for name, peer in contest.peers.items():
        theirs = np.ravel(_measure(peer).answer).astype(float)
        gap = np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf
        if not gap <= contest.tolerance * np.abs(ours).max():
            raise AssertionError(f"{name} answers {theirs[:5]}, fitline {ours[:5]}: gap {gap:.3g}")


def run_contest(contest):
    """Print one line for each runner, and return whether the targets were met."""
    _compare_answers(contest)
    runners = {"fitline": contest.ours, **contest.peers}
    results = {name: [] for name in runners}
    for _ in range(contest.runs):
        for name, runner in runners.items():
            results[name].append(_measure(runner))
    seconds = {name: statistics.median(r.seconds for r in runs) for name, runs in results.items()}
    peaks = {name: max(r.megabytes for r in runs) for name, runs in results.items()}
    for name in runners:
        ratio = "" if name == "fitline" else f"{seconds[name] / seconds['fitline']:8.2f}×"
        print(f"  {name:<34}{seconds[name] * 1e3:12,.2f} ms{peaks[name]:9,.0f} MB{ratio}")
    gauges = []
    if contest.target:
        ratio = min(seconds[name] for name in contest.peers) / seconds["fitline"]
        gauges.append(Gauge("ratio to the fastest peer", ratio, at_least=contest.target))
    if contest.megabytes:
        gauges.append(Gauge("peak MB", peaks["fitline"], at_most=contest.megabytes))
    return report_gauges(gauges)


def report_gauges(gauges):
    all_met = True
    for gauge in gauges:
        verdict = ""
        if gauge.at_least is not None or gauge.at_most is not None:
            floor = gauge.at_least is not None
            met = gauge.value >= gauge.at_least if floor else gauge.value <= gauge.at_most
            bound = f"at least {gauge.at_least:g}" if floor else f"at most {gauge.at_most:g}"
            verdict = f" ({bound}: {'met' if met else 'MISSED'})"
            all_met &= met
        print(f"  {gauge.label}: {gauge.value:,.3f}{verdict}")
    return all_met
