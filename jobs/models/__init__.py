from jobs.models.fleet import Account, Environment, Machine, Robot, RobotState
from jobs.models.job import ON_A_ROBOT, RUNNING, WANTING_A_ROBOT, Job, JobState, LogChunk, StopStrategy
from jobs.models.job_file import JobFile
from jobs.models.lock import Lock, LockHolder
from jobs.models.package import Package
from jobs.models.process import PRIORITY_RANGE, Process
from jobs.models.secret import Secret
from jobs.models.variable import Variable

__all__ = [
    "ON_A_ROBOT",
    "PRIORITY_RANGE",
    "RUNNING",
    "WANTING_A_ROBOT",
    "Account",
    "Environment",
    "Job",
    "JobFile",
    "JobState",
    "Lock",
    "LockHolder",
    "LogChunk",
    "Machine",
    "Package",
    "Process",
    "Robot",
    "RobotState",
    "Secret",
    "StopStrategy",
    "Variable",
]
