import json
import random
from urllib.parse import quote

import pytest

from orchestrator_robot.agent.joblog import JobLog


def logged(pieces, secrets=(), encoding="utf-8"):
    log = JobLog(0, secrets, encoding)
    sent = b""
    for piece in pieces:
        log.write(piece)
        sent += log.next_chunk().data
    log.close()
    return (sent + b"".join(chunk.data for chunk in log.unsent())).decode()


def test_a_secret_is_masked_wherever_the_output_is_cut():
    output = "login with pässwörd-1, pässw".encode()
    for cut in range(len(output)):
        assert logged([output[:cut], output[cut:]], ["pässwörd-1"]) == "login with ********, pässw"


def test_cutting_the_output_never_changes_the_log():
    rng = random.Random(1)
    for _ in range(500):
        secrets = ["".join(rng.choices("ab", k=rng.randint(2, 5))) for _ in range(2)]
        pieces = ["".join(rng.choices("abc", k=rng.randint(1, 4))).encode() for _ in range(10)]
        text = logged(pieces, secrets)
        assert text == logged([b"".join(pieces)], secrets)
        assert not any(secret in text for secret in secrets)


@pytest.mark.parametrize("spell", [json.dumps, repr, quote, lambda secret: secret.replace("\n", "\r\n")])
def test_a_secret_is_masked_as_programs_print_it(spell):
    secret = 'first "line" é\nsecond\\line'
    text = logged([spell(secret).encode()], [secret])
    assert "********" in text
    assert "first" not in text
    assert "second" not in text


def test_output_is_read_in_the_encoding_that_is_set():
    assert logged(["Grüße, pässword".encode("cp850")], ["pässword"], "cp850") == "Grüße, ********"


@pytest.mark.parametrize("encoding", ["cp850", "cp1252", "utf-16-le"])
def test_a_secret_stays_hidden_in_output_of_another_encoding(encoding):
    assert logged(["<pässwörd>".encode(encoding)], ["pässwörd"]) == "<********>"


@pytest.mark.parametrize("read_as", ["utf-8", "cp850", "cp1252"])
@pytest.mark.parametrize("written_as", ["utf-8", "cp850", "cp1252", "utf-16-le"])
def test_a_secret_is_hidden_though_its_program_ignores_the_logs_encoding(written_as, read_as):
    log = JobLog(0, ["pässwörd"], read_as)
    log.write("with pässwörd.".encode(written_as))
    assert log.next_chunk().data == b"with ********."


def test_output_that_is_not_text_is_kept_readable():
    assert logged([b"a\0b\xff", b"\xc3"]) == "ab\ufffd\ufffd"


def test_an_unsent_log_keeps_only_its_head_and_tail():
    log = JobLog(100, [])
    log.write(b"first\n")
    for _ in range(400):
        log.write("é".encode() * 25_000)
    log.write(b"last\n")
    chunks = list(log.unsent())
    assert (chunks[0].offset, chunks[-1].end) == (100, 100 + 6 + 20_000_000 + 5)
    assert chunks[0].data.decode().startswith("first\n")
    assert chunks[-1].data.decode().endswith("last\n")
    assert 5_000_000 < sum(len(chunk.data) for chunk in chunks) < 6_000_000
    assert max(len(chunk.data) for chunk in chunks) <= 256_000


def test_a_note_of_the_agent_begins_a_line():
    log = JobLog(0, [])
    log.write(b"50%")
    log.note("Killed.")
    log.note("Gone.")
    assert log.next_chunk().data == b"50%\n[robot] Killed.\n[robot] Gone.\n"
