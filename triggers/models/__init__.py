from triggers.models.backfill import Backfill, BackfillState
from triggers.models.choices import Kind, MissedRuns, OnNonWorkingDay, Overlap, Scaling, Target
from triggers.models.crontab import QuartzSchedule
from triggers.models.deadline import Deadline
from triggers.models.event import Event
from triggers.models.evidence import EvidencePack
from triggers.models.feed import Feed
from triggers.models.history import Cause, DayRecord, Firing, Outcome
from triggers.models.reminder import Reminder
from triggers.models.requirements import PackageRequirements
from triggers.models.run import Run, RunState
from triggers.models.trigger import QueueTrigger, TimeTrigger, Trigger
from triggers.models.window import MaintenanceWindow

__all__ = [
    "Backfill",
    "BackfillState",
    "Cause",
    "DayRecord",
    "Deadline",
    "Event",
    "EvidencePack",
    "Feed",
    "Firing",
    "Kind",
    "MaintenanceWindow",
    "MissedRuns",
    "OnNonWorkingDay",
    "Outcome",
    "Overlap",
    "PackageRequirements",
    "QuartzSchedule",
    "QueueTrigger",
    "Reminder",
    "Run",
    "RunState",
    "Scaling",
    "Target",
    "TimeTrigger",
    "Trigger",
]
