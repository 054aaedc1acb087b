"""The client library for job scripts.

What is imported here needs only the standard library, so it fits into any package's environment.
"""

from orchestrator_robot.errors import BusinessError, OrchestratorError, Refused
from orchestrator_robot.items import Item, Queue
from orchestrator_robot.job import Job

__all__ = ["BusinessError", "Item", "Job", "OrchestratorError", "Queue", "Refused"]
