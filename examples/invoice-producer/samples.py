"""Made-up invoices. Now and then one states a wrong total, so that the consumer has something to reject."""

import csv
import random
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

PRICES = {"Paper": Decimal("4.90"), "Toner": Decimal("61.50"), "Desk lamp": Decimal("23.00")}
# The demo writes samples for as long as it runs, so each folder holds only about this many.
MOST_KEPT = 200


def write_samples(inbox: Path, count: int) -> None:
    for filed in ("booked", "rejected"):
        for old in samples_in(inbox.with_name(filed))[:-MOST_KEPT]:
            old.unlink(missing_ok=True)
    room = MOST_KEPT - len(samples_in(inbox))
    # The first batch has one, and about every tenth batch after it.
    with_mistakes = not samples_in(inbox.with_name("rejected")) or random.random() < 0.1
    for number in range(1, min(count, room) + 1):
        lines = [(article, random.randint(1, 9), price) for article, price in PRICES.items()]
        total = sum(quantity * price for _, quantity, price in lines)
        if with_mistakes and number % 8 == 0:
            total += 10
        draft = inbox / f"SAMPLE-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:6].upper()}.draft"
        with draft.open("w", newline="") as file:
            csv.writer(file).writerows([("article", "quantity", "price"), *lines, ("Total", "", total)])
        draft.rename(draft.with_suffix(".csv"))


def samples_in(folder: Path) -> list[Path]:
    """Oldest first. Real invoices are not among them."""
    return sorted(folder.glob("SAMPLE-*.csv"))
