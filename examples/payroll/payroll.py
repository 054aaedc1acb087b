"""A payroll in three steps. The name of the trigger says which one a job is."""

import sys

from orchestrator_robot import Job

job = Job()
if job.trigger == "Hours":
    job.output(hours=160)
elif job.trigger == "Pay":
    if "rate" not in job.arguments:
        sys.exit("Pay needs the argument 'rate'.")
    job.output(total=job.upstream["Hours"][0]["hours"] * job.arguments["rate"])
elif job.trigger == "Payslips":
    print(f"Sent payslips for {job.upstream['Pay'][0]['total']} in all.")
else:
    sys.exit("Name the trigger Hours, Pay or Payslips.")
