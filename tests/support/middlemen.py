"""What stands between the product and its peers in a real installation, on loopback."""

import getpass
import os
import shutil
import socket
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import trustme

from tests.support.programs import ROOT, free_port, need, wait_for
from tests.support.server import Program, environment

SBIN = ["/usr/sbin"]


def with_port(url, port):
    return url.replace(f":{urlsplit(url).port}/", f":{port}/")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listening(command, port, log):
    program = Program(command, environment(), log).start()
    try:
        wait_for(lambda: is_listening(port) or not program.running)
        assert program.running, program.output
        yield program
    finally:
        program.kill()


def write_certificate(folder, name):
    """Writes `server.pem` for this name, with its key. Returns the file of the authority that signed it."""
    authority = trustme.CA()
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return folder / "authority.pem"


class Relay:
    """A TCP proxy that can stall, silence or cut its connections. `hits` counts what it has held or lost."""

    FORGET_AFTER = 30  # seconds for which a server keeps a silenced connection that its client has closed

    def __init__(self, target_port):
        self._target, self._listener = ("127.0.0.1", target_port), socket.create_server(("127.0.0.1", 0))
        self.port, self.hits = self._listener.getsockname()[1], 0
        self._sockets, self._silenced, self._silences_new, self._cutting = set(), set(), False, False
        self._flowing, self._closed = threading.Event(), threading.Event()
        self._flowing.set()

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._flowing.set()
        _hang_up(self._listener, *self._sockets.copy())
        self._listener.close()

    def silence(self, *, new_ones_too=False):
        """Its connections stay open, and it forwards nothing on them ever again."""
        self._silences_new = new_ones_too
        self._silenced.update(self._sockets.copy())

    @contextmanager
    def stalled(self):
        """What is sent meanwhile arrives afterwards, even if its sender has given up by then."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def cutting(self):
        """Requests get through, and each answer breaks its connection. In the end the idle ones break too."""
        self._cutting = True
        try:
            yield
        finally:
            _hang_up(*self._sockets - self._silenced)
            self._cutting = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _address = self._listener.accept()
                self._sockets.add(client)
                if self._silences_new:
                    self._silenced.add(client)
                _in_background(self._serve, client)

    def _serve(self, client):
        with suppress(OSError), client, socket.socket() as server:
            if client not in self._silenced:
                server.connect(self._target)
            answers = _in_background(self._forward, server, client, client)
            self._forward(client, server, client)
            if client in self._silenced:
                self._closed.wait(self.FORGET_AFTER)
            else:
                answers.join(self.FORGET_AFTER)
            _hang_up(server, client)
            answers.join()
        self._sockets.discard(client)
        self._silenced.discard(client)

    def _forward(self, source, target, client):
        with suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := source.recv(65536):
                cut = self._cutting and target is client
                self.hits += cut or not self._flowing.is_set()
                self._flowing.wait()
                if client in self._silenced:
                    continue
                if cut:
                    break
                target.sendall(data)
        self._flowing.wait()
        if client not in self._silenced:
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR if target is client else socket.SHUT_WR)


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


@contextmanager
def pgbouncer(url):
    """PgBouncer in session mode, sized as the docs say. Yields the database's URL through it."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "users").write_text('"postgres" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={urlsplit(url).port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {folder}/users\ndefault_pool_size = 58\n"
        )
        command = [need("pgbouncer", SBIN), folder / "pgbouncer.ini"]
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "postgres")
            command += ["--user", "postgres"]
        with listening(command, port, folder / "log"):
            yield with_port(url, port)


@contextmanager
def nginx(folder, *, plain_port, tls_port, web_port, path):
    """The example configuration, with this test's ports and files, and the `server.pem` in the folder."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    own_files = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    text = (ROOT / "examples/deploy/nginx.conf").read_text()
    for example, own in {
        "www-data": getpass.getuser(),
        "/run/nginx.pid": folder / "nginx.pid",
        "worker_processes auto": "daemon off",
        "http {": f"http {{ access_log off; {own_files}",
        "127.0.0.1:8000": f"127.0.0.1:{web_port}",
        "listen 80;": f"listen 127.0.0.1:{plain_port};",
        "listen 443 ": f"listen 127.0.0.1:{tls_port} ",
        "/etc/ssl/orchestrator.pem": folder / "server.pem",
        "/etc/ssl/private/orchestrator.key": folder / "server.pem",
        "location / ": f"location {path}/ ",
    }.items():
        assert example in text
        text = text.replace(example, str(own))
    (folder / "nginx.conf").write_text(text)
    command = [need("nginx", SBIN), "-e", "stderr", "-c", folder / "nginx.conf"]
    with listening(command, tls_port, folder / "nginx.log") as program:
        yield program
