"""Logs in with a key given as text, to a real sshd in a container that has no network."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.containers import MISSING_TOOLS, Container, Image
from support.playbooks import environment, play

pytestmark = pytest.mark.skipif(bool(MISSING_TOOLS), reason=f"needs {MISSING_TOOLS}")
PASSPHRASE = "a-Passphrase-for-the-key"

# A container is never cut, and preflight can know it for one only from the boot id that it read after logging in.
LOGGED_IN = "shares its kernel"


@pytest.fixture
def folder():
    """Short, since the agent's socket lies in it."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="module")
def device():
    with Container(Image("trixie", "openssh-server")) as container:
        container.sh("mkdir -p /run/sshd /root/.ssh")
        yield container


@pytest.fixture
def key(device, folder):
    """The text of a key that the device accepts. No file holds it."""
    path = folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    device.sh(f"echo '{path.with_suffix('.pub').read_text()}' >/root/.ssh/authorized_keys")
    text = path.read_text()
    path.unlink()
    return text


def preflight(device, folder, variables, **settings):
    # Without XDG_RUNTIME_DIR, an ordinary user's podman finds its containers through TMPDIR.
    sshd = f"env TMPDIR={tempfile.gettempdir()} podman exec -i {device.name} /usr/sbin/sshd -i -o UsePAM=no"
    host = {
        "ansible_user": "root",
        "ansible_ssh_args": "-F /dev/null -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no",
        "ansible_ssh_common_args": f"-o 'ProxyCommand={sshd}'",
        "testbed_power": {"on_command": "true", "off_command": "true", "state_command": "true"},
    }
    kept = {"ANSIBLE_LOG_PATH": str(folder / "log"), "ANSIBLE_LOCAL_TEMP": str(folder), "TMPDIR": str(folder)}
    env = environment(**kept, **settings)
    env.pop("SSH_AUTH_SOCK", None)
    return play(folder, "preflight", {"pi": host | variables}, "--check", "-vvvv", env=env).stdout


def from_environment(name):
    """As with Vault, the inventory then holds no secret in the clear."""
    return f"{{{{ lookup('env', '{name}') }}}}"


def test_key_text_logs_in_before_a_key_file_and_is_left_nowhere(device, key, folder):
    variables = {"ansible_private_key": from_environment("KEY"), "ansible_private_key_file": os.devnull}
    shown = preflight(device, folder, variables, KEY=key, ANSIBLE_SSH_AGENT="auto")
    assert LOGGED_IN in shown, shown
    files = [path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file()]
    assert [line for line in key.splitlines() if line in "".join([shown, *files])] == []
    assert list(folder.rglob("agent.sock")) == []


def test_a_key_file_logs_in(device, key, folder):
    path = folder / "my key"
    path.write_text(key)
    path.chmod(0o600)
    shown = preflight(device, folder, {"ansible_private_key_file": str(path)})
    assert LOGGED_IN in shown, shown


@pytest.mark.parametrize(
    ("variables", "settings", "fix"),
    [
        ({}, {}, "ssh_agent = auto"),
        ({}, {"ANSIBLE_SSH_AGENT": "auto", "ANSIBLE_SSH_AGENT_KEY_LIFETIME": "60"}, "Unset ssh_agent_key_lifetime"),
        ({"ansible_private_key_passphrase": PASSPHRASE}, {"ANSIBLE_SSH_AGENT": "auto"}, "cannot be put in the agent"),
        ({"ansible_ssh_pkcs11_provider": "token.so", "ansible_password": PASSPHRASE}, {}, "ssh-add -s"),
    ],
)
def test_a_key_that_cannot_serve_is_refused_with_the_fix(device, key, folder, variables, settings, fix):
    variables = {"ansible_private_key": from_environment("KEY"), **variables}
    shown = preflight(device, folder, variables, KEY=key, **settings)
    assert fix in shown, shown
    assert [line for line in [*key.splitlines(), PASSPHRASE] if line in shown] == []
