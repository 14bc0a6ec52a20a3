"""The nix updater against the real Nix."""

import re

import pytest
from support.containers import MISSING_TOOLS, Container
from support.nix import IMAGE, MENU, Nix, codes
from support.provision import holding

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

KERNEL = "/boot/nixos/*-Image"
# When a server stops answering, Nix falls back on the single files that it has fetched from there.
SERVE = r"""
$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5) or die;
system ": >/tmp/listening";
while ($client = $server->accept) {
    while (<$client>) { last if /^\r$/ }
    print $client "HTTP/1.0 200 OK\r\n\r\ndata";
    close $client;
}"""


@pytest.fixture
def nix():
    with Container(IMAGE) as container:
        yield Nix(container)


@pytest.mark.parametrize("source", ["channel", "flake"])
def test_the_frozen_update_needs_no_mirror_and_can_be_rewound(nix, source):
    if source == "flake":
        nix.use_flake()
    state = "ls /nix/store /boot/nixos; readlink -f /nix/var/nix/profiles/per-user/root/channels; cat /etc/nixos/*"
    before = nix.sh(state)
    pending = [line.split() for line in nix.begin_trial().after("pending")]
    assert ("edge-app", "1.0", "2.0") in [(name, old[:3], new[:3]) for name, old, new in pending]
    assert nix.sh(state) == before
    nix.sh("rm -r /srv/nix")
    nix.rehearse_rewind()
    for _ in range(2):
        reply = nix.run("update", "examine")
        assert "-edge-app-2.0' from 'file:///var/lib/edgelab-testbed/new/cache" in reply.stdout
        assert (reply.last.findings, reply.last.versions, nix.boot()) == ([], "new", "release 2")
        reply = nix.run("rewind", "examine")
        assert (reply.last.findings, reply.last.versions, nix.boot()) == ([], "old", "release 1")
        assert nix.sh(state) == before


def test_a_failure_to_stage_is_told_in_nixs_words(nix):
    nix.sh("""echo 'throw "half an edit"' >/etc/nixos/configuration.nix""")
    assert nix.run("stage").after("error") == ["nixos-rebuild cannot build the new system (error: half an edit)"]
    nix.sh("echo 'http://127.0.0.1:9 nixos' >/root/.nix-channels; echo 'download-attempts = 1' >>/etc/nix/nix.conf")
    assert re.search(r"the network.*unable to download 'http://127\.0\.0\.1:9/", nix.run("stage").after("error")[0])
    nix.sh("echo 'extra-substituters = http://127.0.0.1:9' >>/etc/nix/nix.conf")
    assert re.search(r"binary cache cannot be reached.*127\.0\.0\.1:9", nix.run("stage").after("error")[0])


def test_a_flake_whose_input_is_out_of_reach_does_not_pass_for_up_to_date(nix):
    nix.use_flake()
    server = nix.sh(f"""mkfifo /tmp/listening; perl -MIO::Socket::INET -e '{SERVE}' >/dev/null 2>&1 &
        echo $!; timeout 60 cat /tmp/listening""")
    data = 'inputs.data = { url = "file+http://127.0.0.1:8000/data"; flake = false; };'
    nix.sh(f"""ln -sfn release-1 /srv/nix/channel; sed -i '/inputs.nixpkgs/a {data}' /etc/nixos/flake.nix
        nixos-rebuild switch; kill {server}; echo 'download-attempts = 1' >>/etc/nix/nix.conf""")
    reply = nix.run("stage")
    assert reply.status == 1
    assert "cannot update the flake's inputs" in reply.after("error")[0]


def test_a_held_lock_is_waited_for_and_then_named(nix):
    lock = "/run/nixos/switch-to-configuration.lock"
    pid = nix.sh(holding(lock))
    for verb in ("stage", "rewind"):
        assert f"process {pid} (sleep) has held {lock} for 1 s" in nix.run(verb, WAIT_SECONDS="1").after("error")[0]


def test_a_rewind_that_cannot_write_the_menu_keeps_the_system_that_the_menu_boots(nix):
    nix.begin_trial()
    nix.sh("nixos-rebuild boot --upgrade; ln -s /bin/false /usr/local/bin/mv")
    assert nix.run("rewind").status == 1
    assert nix.boot() == "release 2"


def test_warns_of_automatic_upgrades(nix):
    assert nix.run("cautions").after("caution") == []
    nix.sh("install -D /dev/null /etc/systemd/system/timers.target.wants/nixos-upgrade.timer")
    (caution,) = nix.run("cautions").after("caution")
    assert "system.autoUpgrade.enable = false" in caution


def test_a_healthy_system_is_left_alone(nix):
    before = nix.fingerprint()
    reply = nix.run("repair")
    assert (reply.last.findings, reply.after("step"), reply.after("note"), reply.after("reboot")) == ([], [], [], [])
    assert nix.fingerprint() == before


def test_a_tree_that_is_not_running_is_examined_and_left_alone(nix):
    library = nix.path("libedge-1.0")
    nix.sh(f"mkdir /mnt/card; cp -a /nix /boot /mnt/card; : >/mnt/card{library}/libedge.sh")
    before = nix.fingerprint()
    seen = nix.run("examine", ROOT="/mnt/card").last
    assert seen.findings == [("store_path_empty", library)]
    assert "services" in seen.skipped
    assert nix.fingerprint() == before


def test_case_12_empty_derivations_block_every_rebuild(nix):
    nix.sh("nix-channel --update; nix-instantiate '<nixpkgs/nixos>' -A system; truncate -s 0 /nix/store/*.drv")
    assert nix.run("update").status != 0
    reply = nix.repaired()
    assert codes(reply.first) == {"derivation_damaged"}
    assert nix.running() == "release 1"
    assert nix.run("update").status == 0
    assert nix.running() == "release 2"


def test_case_13_damaged_paths_that_are_marked_valid_are_fetched_or_built_again(nix):
    app, library, data, system = map(nix.path, ["edge-app-1.0", "libedge-1.0", "edge-data0-1.0", "system-lab-1.0"])
    nix.sh(f"truncate -s 20 {app}/bin/edge-app; : >{library}/libedge.sh; rm -r {data}")
    nix.sh(f"head -c 50 /dev/zero >{system}/activate; nixos-rebuild boot")
    assert nix.running() is None
    reply = nix.repaired()
    assert set(reply.first.findings) == {
        ("store_path_changed", app),
        ("store_path_empty", library),
        ("file_missing", data),
        ("store_path_changed", system),
    }
    assert reply.after("step") == ["repair_paths"]
    assert nix.boot() == "release 1"
    assert (
        nix.sh(f"wc -c </var/lib/edgelab-testbed/aside/$(ls /var/lib/edgelab-testbed/aside){app}/bin/edge-app") == "20"
    )


def test_a_running_generation_that_cannot_be_had_again_is_kept(nix):
    nix.sh("nixos-rebuild switch --upgrade; rm -r /srv/nix/cache/*.narinfo; : >$(echo /nix/store/*a0-2.0/table-000)")
    reply = nix.run("repair")
    assert codes(reply.last) == {"store_path_empty"}
    assert "--rollback" in reply.after("refused")[0]
    assert nix.boot() == "release 2"


@pytest.mark.parametrize(
    "damage",
    [f": >{MENU}", f"truncate -s 150 {MENU}", f"rm {MENU}", f"truncate -s 999 {KERNEL}", "rm /boot/nixos/*-initrd"],
)
def test_case_17_unusable_boot_files_are_written_again_with_no_rebuild(nix, damage):
    nix.sh(f"{damage}; echo 'half an edit' >/etc/nixos/configuration.nix")
    assert nix.boot() is None
    reply = nix.repaired()
    assert (codes(reply.first), reply.after("step")) == ({"boot_file"}, ["rebuild_boot_files"])
    assert nix.boot() == "release 1"


def test_nothing_is_repaired_beside_a_live_switch(nix):
    nix.sh(f"""
        : >{MENU}; mkdir -p /run/nixos; mkfifo /tmp/held
        flock /run/nixos/switch-to-configuration.lock sh -c 'echo >/tmp/held; sleep 999' >/dev/null 2>&1 &
        timeout 60 cat /tmp/held
    """)
    reply = nix.run("repair")
    assert ("busy" in codes(reply.last), reply.after("step")) == (True, [])


def test_a_map_of_ids_that_the_next_activation_cannot_parse_is_named_and_left_alone(nix):
    nix.sh("mkdir -p /var/lib/nixos; cd /var/lib/nixos; echo '{}' >uid-map; head -c 20 /dev/zero >gid-map")
    assert nix.run("repair").last.findings == [("id_map_damaged", "/var/lib/nixos/gid-map")]
    assert nix.sh("wc -c </var/lib/nixos/gid-map") == "20"


def test_a_users_profile_with_an_empty_manifest_is_rolled_back_and_the_loss_is_told(nix):
    tool = """derivation {
        name = "%s"; system = builtins.currentSystem; builder = "/bin/sh"; args = ["-c" "/bin/mkdir $out"]; }"""
    for name in ("pliers", "wrench"):
        nix.sh(f"nix-env -p /nix/var/nix/profiles/default -i $(nix-build --no-out-link -E '{tool % name}')")
    nix.sh(": >$(readlink -f /nix/var/nix/profiles/default/manifest.nix)")
    (loss,) = nix.repaired().after("lost")
    assert loss.startswith("wrench from the profile")
    assert nix.sh("nix-env -p /nix/var/nix/profiles/default -q") == "pliers"
