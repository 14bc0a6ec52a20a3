from fnmatch import fnmatchcase

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.module_utils._ini import with_words
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import ROLES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision import kernels, options, packages
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import DECLARATIONS
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

PRIVATE = ed25519.Ed25519PrivateKey.generate()
KEY = PRIVATE.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def read(role, file):
    return yaml.safe_load((ROLES / role / f"{file}.yml").read_text())


def variables_of(role, name):
    merged = {}
    for file in ("main", _distros.load(name)["family"], name):
        if (ROLES / role / f"vars/{file}.yml").exists():
            for key, value in read(role, f"vars/{file}").items():
                merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


@pytest.mark.parametrize("name", _distros.names())
def test_every_distro_is_detected_and_has_every_need_and_a_kernel(name):
    distro, kernel = _distros.load(name), variables_of("kernel", name)
    assert distro.keys() - {"like"} == _distros.load("debian").keys()
    assert distro["updater"] in [*packages.MANAGERS, "nix"]
    assert set(variables_of("stack", name)["__stack_needs"]) == set(DECLARATIONS["stack_packages"]["choices"])
    assert kernel["__kernel_advice"]
    assert distro["updater"] == "nix" or (kernel["__kernel_packages"] and kernel["__kernel_held"])
    assert "{" not in "".join(kernels.candidate_packages(kernel["__kernel_packages"], "6.12", "6.1.0-1-arm64"))
    for os_id in distro["detect"]["ids"]:
        answer = [f'ID="{os_id}"', f"marker={distro['detect']['marker']}"]
        assert _distros.detect(_distros.identify(answer))["name"] == name


@pytest.mark.parametrize("role", ["stack", "kernel", "harden", "suit"])
def test_a_public_role_has_the_same_variables_in_its_defaults_its_specification_and_its_readme(role):
    specified = read(role, "meta/argument_specs")["argument_specs"]["main"]["options"]
    defaults = read(role, "defaults/main")
    assert set(defaults) == {name for name, option in specified.items() if not option.get("required")}
    assert defaults == {name: specified[name].get("default") for name in defaults}
    assert [name for name in specified if f"`{name}`" not in (ROLES / role / "README.md").read_text()] == []


@pytest.mark.parametrize(
    ("given", "needs"),
    [([], {"python"}), ("git,tmux", {"python", "git", "tmux"}), ("[docker]", {"python", "docker", "busybox"})],
)
def test_needs_are_read(given, needs):
    assert set(options.read_stack({"stack_packages": given})["needs"]) == needs


@pytest.mark.parametrize(
    ("name", "given", "named"),
    [
        ("stack_packages", ["git", "dokcer"], "is 'dokcer'. Set it to one of: .*docker.*stack_extra_packages"),
        *(("stack_extra_packages", [word], "one package's name") for word in ("vim-", "-y", "a;b", "a b", "a=1", "*")),
        ("stack_authorized_keys", [KEY, KEY[:-9]], "Line 2 of stack_authorized_keys is not a whole public key"),
        ("stack_authorized_keys", "~/.ssh/id_ed25519.pub", "lookup"),
        ("stack_authorized_keys", "https://keys.example/me.keys", "not a whole public key"),
    ],
)
def test_a_bad_item_is_named(name, given, named):
    with pytest.raises(InputError, match=named):
        options.read_stack({name: given})


def test_keys_are_read_as_they_were_saved_and_a_private_one_is_not_shown():
    limited = f'from="10.0.0.1,10.0.0.2",no-pty {KEY} my laptop'
    saved = f"\ufeff{KEY}\r\n\r\n# old\r\n {limited}\r\n"
    assert options.read_stack({"stack_authorized_keys": saved})["authorized_keys"] == [KEY, limited]
    private = PRIVATE.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    with pytest.raises(InputError) as refused:
        options.read_stack({"stack_authorized_keys": [private]})
    assert not any(line in str(refused.value) for line in private.splitlines())


@pytest.mark.parametrize("answer", [["ID=alpine"], ["ID=ultramarine", "marker=/run/ostree-booted"]])
def test_an_unknown_or_atomic_system_is_refused_by_name_unless_overridden(answer):
    identity = _distros.identify([*answer, 'PRETTY_NAME="Its Name"'])
    with pytest.raises(InputError, match=r"Its Name.*testbed_distro"):
        _distros.detect(identity)
    assert _distros.detect(identity, "fedora")["name"] == "fedora"


@pytest.mark.parametrize(("given", "series"), [("6.10", "6.10"), ("6.1", "6.1"), (6.12, "6.12"), ("keep", None)])
def test_a_series_is_read(given, series):
    assert options.read_kernel({"kernel_series": given})["series"] == series


@pytest.mark.parametrize("given", [6.10, 7.0, 6, "6.12.3", "6.12; reboot", "6.12\n", "", None, False, ["6.12"]])
def test_an_unclear_series_is_refused(given):
    with pytest.raises(InputError, match=r"kernel_series.*quotes"):
        options.read_kernel({"kernel_series": given})


def test_a_series_is_not_a_prefix():
    assert kernels.in_series("1:6.12.25-1+rpt1", "6.12")
    assert not kernels.in_series("6.12.25", "6.1")


@pytest.mark.parametrize(
    ("release", "flavour"),
    [
        ("6.1.0-28-cloud-amd64", "cloud-amd64"),
        ("6.12.25+rpt-rpi-2712", "rpi-2712"),
        ("6.1.0-rpi7-rpi-v8", "rpi-v8"),
        ("6.12.48+deb13-arm64", "arm64"),
        ("6.1.0-0.deb11.21-rt-amd64", "rt-amd64"),
        ("6.8.0-1010-raspi", "raspi"),
    ],
)
def test_the_new_kernel_has_the_flavour_of_the_old(release, flavour):
    assert f"linux-image-{flavour}" in kernels.candidate_packages(
        read("kernel", "vars/debian")["__kernel_packages"], "6.12", release
    )


@pytest.mark.parametrize(
    ("name", "release", "names"),
    [
        ("ultramarine", "6.12.41-1.rpi5.fc43.aarch64", ["kernel-rpi5"]),
        ("ultramarine", "6.17.1-300.fc43.aarch64", ["kernel", "kernel-longterm"]),
        ("manjaro", "6.6.59-1-MANJARO-RPI5", ["linux-rpi5"]),
        ("manjaro", "6.6.47-1-MANJARO-RPI4", ["linux-rpi4"]),
    ],
)
def test_a_kernel_for_one_board_is_followed_by_one_for_the_same(name, release, names):
    kernel = variables_of("kernel", name)
    assert kernels.candidate_packages(kernel["__kernel_packages"], "6.12", release) == names
    assert any(fnmatchcase(names[0], pattern) for pattern in kernel["__kernel_held"])


@pytest.mark.parametrize(
    "text", ["[main]\n", "#skip=x\n[main]\nskip=mine\n[repo]\nskip=kernel*\n", "[main]\r\nskip = mine\r\na=b\r\n"]
)
def test_a_hold_is_added_once_and_released_without_a_trace(text):
    held = with_words(text, "main", "skip", ["kernel*"], True)
    assert "kernel*" in held.partition("[repo]")[0]
    assert with_words(held, "main", "skip", ["kernel*"], True) == held
    assert with_words(held, "main", "skip", ["kernel*"], False) == text
