"""Check each queued invoice's total, and move its file from the inbox to `booked` or `rejected`."""

import csv
from decimal import Decimal, InvalidOperation
from pathlib import Path

from orchestrator_robot import BusinessError, Job


def checked_total(invoice: Path) -> Decimal:
    try:
        *lines, last = csv.DictReader(invoice.read_text(encoding="utf-8-sig").splitlines())
        stated = Decimal(last["price"])
        total = sum(Decimal(line["quantity"]) * Decimal(line["price"]) for line in lines)
    except (KeyError, TypeError, ValueError, InvalidOperation):
        raise BusinessError("The file is not a table of article, quantity and price.") from None
    if total != stated:
        raise BusinessError(f"The invoice states {stated}, but its lines add up to {total}.")
    return stated


def file_under(name: str, invoice: Path) -> None:
    folder = invoice.parent.with_name(name)
    folder.mkdir(exist_ok=True)
    invoice.rename(folder / invoice.name)


job = Job()
booked = []
for item in job.items(job.arguments["queue"]):
    with item:
        invoice = Path(item.content["path"])
        try:
            item.output["total"] = total = checked_total(invoice)
        except BusinessError:
            file_under("rejected", invoice)
            raise
        file_under("booked", invoice)
        booked.append(total)
        print(f"Booked {item.reference}: {total}")
job.output(booked=len(booked), total=sum(booked, Decimal(0)))
