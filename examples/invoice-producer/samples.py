"""Made-up invoices. Every eighth states a wrong total, so that the consumer has something to reject."""

import csv
import random
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

PRICES = {"Paper": Decimal("4.90"), "Toner": Decimal("61.50"), "Desk lamp": Decimal("23.00")}


def write_samples(inbox: Path, count: int) -> None:
    for number in range(1, count + 1):
        lines = [(article, random.randint(1, 9), price) for article, price in PRICES.items()]
        total = sum(quantity * price for _, quantity, price in lines) + (10 if number % 8 == 0 else 0)
        draft = inbox / f"INV-{uuid4().hex[:8].upper()}.draft"
        with draft.open("w", newline="") as file:
            csv.writer(file).writerows([("article", "quantity", "price"), *lines, ("Total", "", total)])
        draft.rename(draft.with_suffix(".csv"))
