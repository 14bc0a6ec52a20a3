import http.client
import socket
import subprocess
import sys

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import update_server


@pytest.fixture(scope="module")
def get(tmp_path_factory):
    """Every request goes over one connection, wired as QEMU wires it."""
    outside = tmp_path_factory.mktemp("outside")
    folder = outside / "updates"
    (folder / "pool").mkdir(parents=True)
    (folder / "pool/app_1+1~a.deb").write_text("package")
    (folder / "latest.deb").symlink_to("pool/app_1+1~a.deb")
    (outside / "updates-private").write_text("private")
    (folder / "index.html").symlink_to(outside / "updates-private")
    (folder / "up").symlink_to(outside)
    (outside / "link").symlink_to(folder)
    client = http.client.HTTPConnection("127.0.0.1")
    client.auto_open = False
    client.sock, theirs = socket.socketpair()
    client.sock.settimeout(30)
    with theirs:
        argv = [sys.executable, "-I", update_server.__file__, outside / "link"]
        server = subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs)

    def request(path):
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read()

    yield request
    client.close()
    assert server.wait(30) == 0


@pytest.mark.parametrize("path", ["/./pool/app_1%2b1%7ea.deb", "/pool/app_1+1~a.deb", "/latest.deb"])
def test_files_in_the_folder_are_served(get, path):
    assert get(path) == (200, b"package")


@pytest.mark.parametrize(
    "path", ["/absent", "/", "/pool/", "/../updates-private", "/up/updates-private", "/index.html", "/a%00b"]
)
def test_nothing_else_is(get, path):
    assert get(path) == (404, b"")
