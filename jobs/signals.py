"""Each is sent with `job`, inside the transaction and under the job's lock."""

from django.dispatch import Signal

job_starting = Signal()
job_suspended = Signal()
# Sent twice for a job whose outcome was unknown, if its result arrives late.
job_ended = Signal()
