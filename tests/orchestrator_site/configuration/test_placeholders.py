import pytest
from django.core.management import CommandError

from jobs.models import Process, Variable
from queues.models import Queue
from triggers.models import Trigger

TEMPLATE = """\
placeholders: true
locks: [ERP, Bank]
variables:
  - name: URL
    value: https://${HOST}/$${path}/${CLIENT}
  - name: NOTE
    value: ${NOTE}
processes:
  - name: Pay
    command: [pay, "${CLIENT}", "$HOME $$ $${HOME}"]
    locks: ${LOCKS}
    environment: ${NONE}
    input_arguments:
      number: ${RETRIES}
      text: "${RETRIES}"
      client: ${CLIENT}
      list: ${LOCKS}
      $${key}: 1
queues: [{name: Mail, max_retries: "${RETRIES}"}]
time_triggers:
  - {name: Night, process: Pay, cron: 0 0 2 * * ?, enabled: "${ON}"}
"""
VALUES = """\
HOST: erp.example
CLIENT: "007"
NOTE: "x\\n  - name: EXTRA\\n    value: ${HOST} }] #"
LOCKS: [ERP, Bank]
NONE: null
RETRIES: 3
ON: no
"""


def with_values(commands, values):
    return "--values", commands.file(values, "values.yaml")


def test_values_fill_text_numbers_flags_and_lists_and_never_the_structure(commands):
    said = commands.apply(TEMPLATE, *with_values(commands, VALUES + "SPARE: 1\n"))

    process = Process.objects.get()
    assert dict(Variable.objects.values_list("name", "value")) == {
        "URL": "https://erp.example/${path}/007",
        "NOTE": "x\n  - name: EXTRA\n    value: ${HOST} }] #",
    }
    assert process.command == ["pay", "007", "$HOME $$ ${HOME}"]
    arguments = {"number": 3, "text": "3", "client": "007", "list": ["ERP", "Bank"], "${key}": 1}
    assert process.input_arguments == arguments
    assert (process.locks.count(), Queue.objects.get().max_retries) == (2, 3)
    assert not Trigger.objects.get().enabled
    assert "! The file does not use these values: SPARE.\n! The value of NOTE has" in said
    assert commands.apply(commands.run("export"), "--prune") == "No changes.\n"
    as_windows_saves_it = VALUES.replace("\n", "\r\n").encode("utf-16")
    assert commands.apply(TEMPLATE, *with_values(commands, as_windows_saves_it)).endswith("No changes.\n")


def test_every_missing_value_is_named_with_its_line(commands):
    values = VALUES.replace("HOST:", "HOTS:").replace("RETRIES: 3\n", "")

    assert commands.refusal(TEMPLATE, *with_values(commands, values)).splitlines()[1:] == [
        "Line 5: ${HOST} is not in the values file. Did you mean HOTS?",
        *(f"Line {line}: ${{RETRIES}} is not in the values file." for line in (14, 15, 19)),
    ]
    assert "Line 5: ${HOST} has no value, since no values file was given." in commands.refusal(TEMPLATE)


def test_a_file_that_does_not_ask_for_filling_keeps_its_text(commands):
    released = 'processes: [{name: Pay, command: [sh, -c, "echo ${HOME} $${x} ${"]}]\n'

    assert "placeholders: true" in commands.refusal(released, *with_values(commands, "HOME: /tmp"))
    assert "! ${HOME} in process Shared/Pay is taken as plain text." in commands.apply(released)
    assert Process.objects.get().command[2] == "echo ${HOME} $${x} ${"
    assert "!" not in commands.apply(released.replace("Pay,", "Pay, priority: 5,"))
    assert "!" not in commands.apply("placeholders: false\n" + released.replace("Pay", "Other"))


def test_doubtful_placeholders_and_values_are_refused(commands):
    queue = "queues:\n  - name: ${A}\n"
    for text, values, expected in [
        ("queues: ${A}", "A: []", "Line 2: ${A} is a list or null"),
        ("queues:\n  - name: x${A}", "A: null", "Line 3: ${A} is a list or null"),
        ("queues:\n  - ${A}: x", "A: name", "Line 3: A key cannot be a placeholder."),
        ("queues:\n  - name: ${A:-x}", "A: 1", "Line 3: “${A:-x}” is not a placeholder."),
        ("queues: [${A}]", "A: x", 'put a placeholder in quotes: "${NAME}"'),
        ("# Löhne\nqueues: [${A}]", "A: x", 'put a placeholder in quotes: "${NAME}"'),
        (queue, "A: [x, y]", "name: Give one value here."),
        (queue + "    max_retries: ${A}", "A: many", "Line 4, queue Shared/many, max_retries: Give a whole"),
        (queue, "A=x\nB=y", "In the values file: Give one “NAME: value”"),
        (queue, "A:", "In the values file: Line 1: A has no value."),
        (queue, "A: x\nA: y", "In the values file: Line 2: A is given twice."),
        (queue, "A: {name: x}", "In the values file: Line 1: Give A one value or a list"),
        (queue, "A: x\nB-C: y", "In the values file: Line 2: “B-C” cannot be a name."),
        ("queues:\n  - name: " + "${A}" * 600, "A: " + "x" * 100_000, "larger than the limit of 50 MB"),
    ]:
        with pytest.raises(CommandError, match="Nothing was changed") as refused:
            commands.apply(f"placeholders: true\n{text}", *with_values(commands, values))
        assert expected in str(refused.value)
    assert not Queue.objects.exists()
