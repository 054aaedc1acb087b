from triggers.models.history import RUNNABLE_BY_HAND, Cause, DayRecord, Firing, Outcome, Reminder
from triggers.models.trigger import (
    Kind,
    MissedRuns,
    OnNonWorkingDay,
    PackageRequirements,
    QuartzSchedule,
    QueueTrigger,
    Scaling,
    Target,
    TimeTrigger,
    Trigger,
)

__all__ = [
    "RUNNABLE_BY_HAND",
    "Cause",
    "DayRecord",
    "Firing",
    "Kind",
    "MissedRuns",
    "OnNonWorkingDay",
    "Outcome",
    "PackageRequirements",
    "QuartzSchedule",
    "QueueTrigger",
    "Reminder",
    "Scaling",
    "Target",
    "TimeTrigger",
    "Trigger",
]
