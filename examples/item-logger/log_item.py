"""Log the metadata of the item that this job was handed."""

from orchestrator_robot import Job

with Job().item as item:
    print(f"Item {item.id} ({item.key})")
    print(f"  reference: {item.reference or 'none'}")
    print(f"  priority:  {item.priority}")
    print(f"  added:     {item.created_at:%Y-%m-%d %H:%M:%S %Z}")
    print(f"  deadline:  {item.deadline or 'none'}")
    print(f"  retry:     {item.retry_number}")
    print(f"  fields:    {', '.join(item.content)}")
