"""Written for UiPath's SDK, and for nothing else. It runs as a job, and prints what it saw."""

import json
import os
import time

from uipath.platform import UiPath
from uipath.platform.errors import EnrichedException
from uipath.platform.orchestrator import CommitType

sdk = UiPath()
seen = {"folder": sdk.folders.retrieve_key(folder_path="Löhne")}

sdk.queues.create_item({"SpecificContent": {"n": 1}, "Reference": "first", "Priority": "High"}, "invoices")
more = [{"SpecificContent": {"n": n}, "DueDate": "2999-01-01T00:00:00"} for n in (2, 3)]
seen["bulk"] = sdk.queues.create_items(more, "Invoices", CommitType.ALL_OR_NOTHING)["Success"]

claimed = sdk.queues.create_transaction_item({}, "Invoices")
sdk.queues.update_progress_of_transaction_item(claimed["Key"], "halfway")
sdk.queues.complete_transaction_item(claimed["Key"], {"IsSuccessful": True, "Output": {"paid": True}})
own = sdk.queues.create_transaction_item({"SpecificContent": {"n": 4}}, "Invoices")
failure = {"Reason": "No such vendor", "Type": "BusinessException"}
sdk.queues.complete_transaction_item(own["Id"], {"IsSuccessful": False, "ProcessingException": failure})
items = sdk.queues.list_items("Invoices", folder_path="Löhne")["value"]
seen["items"] = [[each["SpecificContent"]["n"], each["Status"], each["Progress"]] for each in items]

child = sdk.processes.invoke("Double", {"n": 21})
while (child := sdk.jobs.retrieve(child.key)).end_time is None:
    time.sleep(0.1)
seen["child"] = [child.state, json.loads(sdk.jobs.extract_output(child))]

waiting = sdk.processes.invoke("Unreachable")
sdk.jobs.stop(job_keys=[waiting.key])
again = sdk.jobs.restart(job_key=waiting.key)
jobs = sdk.jobs.list(filter="ReleaseName eq 'Unreachable'", orderby="Id desc").items
seen["jobs"] = [[job.key == again.key, job.state] for job in jobs]
seen["exists"] = [sdk.jobs.exists(again.key), sdk.jobs.exists("00000000-0000-0000-0000-000000000000")]

seen["url"] = [sdk.assets.retrieve("erp_url").value, os.environ["ERP_URL"]]
passwords = [sdk.assets.retrieve_credential("BANK"), sdk.assets.retrieve_secret("BANK")]
seen["passwords"] = [[password, password[::-1]] for password in passwords]
seen["assets"] = [[each.name, each.value] for each in sdk.assets.list(orderby="Name").items]
try:
    sdk.assets.retrieve_credential("UNLISTED")
except EnrichedException as error:
    seen["unlisted"] = error.status_code

print("SEEN", json.dumps(seen))
