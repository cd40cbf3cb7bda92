"""A real `foveate serve` on a free port of the loopback address."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx
from conftest import command
from websockets.sync.client import connect


class Server:
    def __init__(self, *arguments, port=0, **options):
        self.process = subprocess.Popen(
            command("serve", "--port", port, *arguments),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        line = self.process.stdout.readline()
        assert line, self.process.communicate()[1]
        self.port = int(re.search(r":(\d+)/", line)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)

    def socket(self, path, **options):
        return connect(f"ws://127.0.0.1:{self.port}{path}", proxy=None, max_queue=None, **options)

    def stop(self, how=signal.SIGINT):
        """Returns its standard error, which its workers share, so they have ended too."""
        self.http.close()
        self.process.send_signal(how)
        return self.process.communicate(timeout=30)[1]


@contextmanager
def serving(*arguments, **options):
    server = Server(*arguments, **options)
    try:
        yield server
    finally:
        errors = server.stop()
    assert server.process.returncode == 0
    assert "Traceback" not in errors, errors


def say(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def hear(socket):
    return json.loads(socket.recv(30))


def last_word(socket):
    while (message := hear(socket))["type"] == "update":
        pass
    return message
