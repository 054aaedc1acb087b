import argparse
import json
import shutil
import signal
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

from tests.faults import run

say = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="make faults ARGS=", description="Run the product under faults.")
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--on", choices=run.DEPLOYMENTS, nargs="+", default=list(run.DEPLOYMENTS))
    parser.add_argument("--faults", type=int, default=100, metavar="N", help="how many, on each set-up")
    parser.add_argument("--pace", type=float, default=run.PACE, help="seconds from one fault to the next")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="WORD", help="the kinds with it in their name"
    )
    parser.add_argument(
        "--short", action="store_true", help="leave out the upgrade, the silences and the long faults"
    )
    parser.add_argument("--unguarded", action="store_true", help="remove the guards of firings and locks")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are cleaned up
    results = [passes(kind, seed, options) for seed in options.seed for kind in options.on]
    return int(not all(results))


def passes(kind, seed, options):
    folder = Path(tempfile.mkdtemp(prefix=f"orchestrator-faults-{kind}-{seed}-"))
    say(f"{kind}, seed {seed}: logs are in {folder}")
    plan = run.Plan(options.faults, seed, options.pace, not options.short, options.only, options.unguarded)
    began = time.monotonic()
    try:
        outcome = run.run(kind, folder, plan, say)
    except Exception:
        verdict = f"FAILED to recover:\n{traceback.format_exc()}"
    else:
        (folder / "evidence.json").write_text(json.dumps(outcome.evidence, default=_plain))
        say(*(f"{n:5}  {name}" for name, n in sorted(outcome.struck.items())), sep="\n")
        say(f"{outcome.struck.total():5}  faults in all")
        for name, why in outcome.impossible.items():
            say(f"NOT INJECTED: {name}, because {why}")
        say(run.summary(outcome.evidence))
        verdict = run.verdict(outcome.evidence)
    say(f"{kind}, seed {seed}, after {time.monotonic() - began:.0f} s: {verdict}")
    if verdict == "passed":
        shutil.rmtree(folder)
    else:
        say(f"The logs are kept in {folder}")
    return verdict == "passed"


def _plain(value):
    return sorted(value) if isinstance(value, set) else getattr(value, "__dict__", str(value))


sys.exit(main())
