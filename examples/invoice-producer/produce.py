"""Queue every invoice in the inbox. The queue's unique references keep one from being queued twice."""

from pathlib import Path

from samples import write_samples

from orchestrator_robot import Job, Refused

job = Job()
inbox = Path(job.arguments["directory"]).expanduser() / "inbox"
inbox.mkdir(parents=True, exist_ok=True)
if samples := job.arguments["samples"]:
    write_samples(inbox, samples)

queue = job.queue(job.arguments["queue"])
queued = 0
for invoice in sorted(inbox.glob("*.csv")):
    try:
        queue.add({"path": invoice}, reference=invoice.stem)
    except Refused as refusal:
        if refusal.status != 409:
            raise
    else:
        print(f"Queued {invoice.name}")
        queued += 1
job.output(queued=queued)
