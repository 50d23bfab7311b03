import http.client
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playground.browsing import playing


@pytest.fixture(scope="module")
def address():
    with playing() as address:
        yield address


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_other_sites_are_refused(address, headers, status):
    for path in ("/", "/ws") if status == 403 else ("/",):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    assert urlsplit(address).hostname == "127.0.0.1"


@pytest.mark.slow
def test_a_busy_port_is_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [
            sys.executable,
            "-m",
            "descentlab",
            "play",
            "--port",
            str(taken.getsockname()[1]),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "already in use" in done.stderr
