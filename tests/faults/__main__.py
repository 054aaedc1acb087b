import argparse
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.faults import run

say = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="make faults ARGS=", description="Run the product under faults.")
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--on", choices=run.DEPLOYMENTS, nargs="+", default=list(run.DEPLOYMENTS))
    parser.add_argument("--faults", type=int, default=50, help="how many, beside the long ones")
    parser.add_argument("--short", action="store_true", help="leave out the long faults")
    parser.add_argument("--unguarded", action="store_true", help="remove the guards against double firing")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are cleaned up
    return int(not all([passes(kind, seed, options) for seed in options.seed for kind in options.on]))  # noqa: C419


def passes(kind, seed, options):
    folder = Path(tempfile.mkdtemp(prefix=f"orchestrator-faults-{kind}-{seed}-"))
    say(f"{kind}, seed {seed}: logs are in {folder}")
    long, unguarded = not options.short, options.unguarded
    evidence = run.run(kind, folder, seed, options.faults, long=long, unguarded=unguarded, say=say)
    verdict = run.verdict(evidence)
    say(f"{run.summary(evidence)}\n{kind}, seed {seed}: {verdict}")
    if verdict == "passed":
        shutil.rmtree(folder)
    return verdict == "passed"


sys.exit(main())
