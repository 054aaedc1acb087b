"""`make bench`: the product and its baselines in one run, on a PostgreSQL of its own with fsync on."""

import argparse

from benchmarks import (
    audit_chain,
    backlogs,
    calendar_review,
    chains,
    files,
    firing,
    growth,
    holds,
    item_search,
    items,
    pages,
    robots,
    sizing,
    today,
)
from benchmarks.rig import Rig

BENCHMARKS = {
    "firing": firing.lateness,
    "burst": firing.burst,
    "latency": items.latency,
    "bulk": items.bulk_add,
    "adds": items.single_adds,
    "claims": items.claims,
    "page": pages.triggers_page,
    "triggers": growth.many_triggers,
    "history": growth.long_history,
    "search": item_search.among_many,
    "folders": backlogs.many_folders,
    "unmatched": backlogs.unmatched_jobs,
    "held": holds.free_job_beside_held_ones,
    "events": chains.event_to_robot,
    "fan-out": chains.fan_out,
    "idle-steps": chains.idle_after_triggers,
    "today": today.today_page,
    "late": today.late_alert,
    "deferred": backlogs.deferred_items,
    "deleting": backlogs.deletions,
    "overdue": backlogs.overdue_jobs,
    "review": calendar_review.review,
    "audit": audit_chain.verify,
    "waiting": robots.page_beside_waiting_robots,
    "sizing": sizing.sizes,
    "memory": robots.memory,
    "files": files.heavy_input,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    print("| Work | Ours | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|", flush=True)
    for name in names:
        with Rig() as rig:
            for figure in BENCHMARKS[name](rig):
                print(figure, flush=True)


main()
