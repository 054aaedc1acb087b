"""Whether two runs belong to the same pass through a chain. It reads nothing from the database."""

from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

from triggers.models import Run


def share_a_start(one: Run, other: Run) -> bool:
    return not one.lineage.keys().isdisjoint(other.lineage)


def belong_together(one: Run, other: Run, zone: ZoneInfo) -> bool:
    """If any trigger led to both, the same run of it must have. Otherwise they go by date."""
    ours, theirs = one.lineage, other.lineage
    if shared := ours.keys() & theirs.keys():
        return all(ours[trigger] == theirs[trigger] for trigger in shared)
    return one.due_at.astimezone(zone).date() == other.due_at.astimezone(zone).date()


def partner(chosen: Sequence[Run], candidates: Iterable[Run], zone: ZoneInfo) -> Run | None:
    """The first candidate that belongs with all the chosen runs. A shared start counts before a date."""
    fitting = [run for run in candidates if all(belong_together(run, each, zone) for each in chosen)]
    return min(fitting, key=lambda run: not any(share_a_start(run, each) for each in chosen), default=None)


def one_of_each(run: Run, choices: Sequence[Sequence[Run]], zone: ZoneInfo) -> list[Run]:
    """This run and one from each list, all of which belong together. Empty if there is no such set."""
    chosen = [run]
    fitting = [[each for each in runs if belong_together(run, each, zone)] for runs in choices]
    if not all(fitting):
        return []
    for family in _families(fitting):
        if (found := _search(chosen, family, zone)) is None:
            return []
        chosen = found
    return chosen


def _families(choices: list[list[Run]]) -> list[list[list[Run]]]:
    """Group the lists whose runs share a trigger. Searching each group alone keeps the combinations few."""
    families: list[tuple[set[int], list[list[Run]]]] = []
    for runs in choices:
        triggers = {trigger for run in runs for trigger in run.lineage}
        kin = [family for family in families if family[0] & triggers]
        families = [family for family in families if not family[0] & triggers]
        members = [each for _triggers, lists in kin for each in lists]
        families.append((triggers.union(*(family[0] for family in kin)), [*members, runs]))
    return [members for _triggers, members in families]


def _search(chosen: list[Run], choices: list[list[Run]], zone: ZoneInfo) -> list[Run] | None:
    """Add one run from each list, with backtracking: the first candidate may have no partner later."""
    if not choices:
        return chosen
    first, *others = choices
    for run in sorted(first, key=lambda run: not any(share_a_start(run, each) for each in chosen)):
        if all(belong_together(run, each, zone) for each in chosen):
            left = [[each for each in runs if belong_together(run, each, zone)] for runs in others]
            if all(left) and (found := _search([*chosen, run], left, zone)):
                return found
    return None
