"""The command, also after a restore and a change of the secret key."""

import os
import pty
import subprocess

import pytest

from tenants.audit import chain
from tenants.models import AuditEntry
from tests.support.server import BIN
from tests.tenants.audit.tampering import ENTRIES, LINKS, VERIFY, copy_of, problems, tamper, verify, write


def test_it_checks_every_tenant_and_names_the_first_entry(world, other_world):
    ids = write(other_world.tenant, 3)
    tamper(f"DELETE FROM {ENTRIES} WHERE id >= {ids[1]}")
    said, error = verify()
    assert said.splitlines() == [
        f"Default: intact. 3 entries, head {chain.head_of(world.tenant.pk)}",
        f"Other: FAILED. Entry {ids[1]} was removed.",
        f"  Entry {ids[2]} was removed.",
    ]
    assert error == "The audit log fails verification in: Other."
    assert verify("--tenant=Default", f"--head={chain.head_of(world.tenant.pk)}")[1] is None
    assert "not in the chain" in verify("--tenant=Default", f"--head=2:{'a' * 64}")[0]
    assert "--tenant" in verify("--head=1:a")[1]
    assert "64 hexadecimal" in verify("--tenant=Default", "--head=1:a")[1]
    assert "reason" in verify("--accept= ")[1]


def test_after_a_change_of_key_work_goes_on_and_accepting_is_on_record(world, api, settings):
    sent = str(chain.head_of(world.tenant.pk))
    settings.SECRET_KEY = "a new key"
    write(world.tenant, 2)
    assert "secret key has changed" in verify()[0]
    said, error = verify("--accept=New key")
    assert (error, "accepted the chain as it stood" in said) == (None, True)
    write(world.tenant, 2)
    assert problems(api, head=sent) == []
    [caveat] = api.get(VERIFY).json()["caveats"]
    assert (caveat["action"], caveat["reason"]) == ("accept_chain", "New key")
    first = AuditEntry.objects.earliest("pk").pk
    tamper(f"UPDATE {LINKS} SET hash = 'x' WHERE entry_id = {first}")
    assert problems(api) == [("rewritten", first)]


def test_accepting_takes_in_an_unsealed_entry_and_mends_no_altered_one(world, api):
    [pk] = write(world.tenant, 1)
    tamper(copy_of(pk, -5), f"UPDATE {ENTRIES} SET actor = 'x' WHERE id = {pk}")
    assert verify("--accept=Written by a process with another key")[1]
    assert problems(api) == [("altered", pk)]
    assert AuditEntry.objects.get(action="accept_chain").after["entries_adopted"] == [-5]


@pytest.mark.slow
def test_a_restored_backup_verifies_with_a_progress_bar_and_fails_under_another_key(new_server, tmp_path):
    original, restored = new_server(), new_server()
    original.start().api.post("calendars/", name="Büro", weekly_days_off=["sun"])
    assert original.run("backup", tmp_path / "backup.zip").returncode == 0
    original.close()
    assert restored.run("restore", tmp_path / "backup.zip").returncode == 0
    screen, terminal = pty.openpty()
    command = [BIN / "orchestrator", "verify_audit"]
    said = subprocess.check_output(command, env=restored.env, stderr=terminal, text=True)
    os.close(terminal)
    assert ("Default: intact." in said, "restored a backup" in said) == (True, True)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"100%" in shown.read(4096)
    restored.env["ORCHESTRATOR_SECRET_KEY"] = "another key"
    assert restored.run("verify_audit").returncode == 1
