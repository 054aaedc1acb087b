from triggers.models.history import RUNNABLE_BY_HAND, Cause, DayRecord, Firing, Outcome, Reminder
from triggers.models.trigger import (
    Kind,
    MissedRuns,
    OnNonWorkingDay,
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
    "QuartzSchedule",
    "QueueTrigger",
    "Reminder",
    "Scaling",
    "Target",
    "TimeTrigger",
    "Trigger",
]
