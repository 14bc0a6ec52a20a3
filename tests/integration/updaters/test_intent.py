"""A repair finishes an interrupted transaction as it was asked for, and touches nothing else."""

import pytest
from support import dnf, rpm
from support.containers import MISSING_TOOLS, Container
from support.recovery import BOOT, harden_directly, recover
from support.updaters import APT_FIXTURES, APT_QUICK, PACMAN_FIXTURES, PACMAN_IMAGE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

SYSTEMS = {
    "apt": (APT_QUICK, APT_FIXTURES),
    "pacman": (PACMAN_IMAGE, PACMAN_FIXTURES),
    "dnf": (dnf.IMAGE, rpm.FIXTURES),
}
#: Each cuts the installation of "wanted" before it reaches that package, and then prints the dependencies.
INSTALLS = {
    "apt": (
        "package first 1; package wanted 1 'Depends: first'; publish first_1 wanted_1\n"
        "cut_in first-preinst apt-get -y install wanted",
        "dpkg -s wanted >/dev/null; apt-mark showauto first wanted",
    ),
    "pacman": (
        "package first 1; package wanted 1 'depend = first' 'depend = foo=2'; publish first-1 wanted-1 foo-2\n"
        "cut_in foo -Sy wanted",
        "pacman -Q wanted >/dev/null; pacman -Qdq",
    ),
    "dnf": (
        "package first 1; package wanted 1 'Requires: first'; publish first-1 wanted-1\n"
        "cut_in first-pre dnf -y install wanted",
        "dnf -qy remove wanted >/dev/null; rpm -q first >/dev/null || echo first",
    ),
}
REMOVALS = {
    "apt": "cut_in foo-postrm apt-get -y purge foo",
    "pacman": "cut_in foo -Rn foo",
    "dnf": "cut_in foo-preun dnf -y remove foo",
}
#: Each cuts a downgrade of bar and foo before it reaches foo.
DOWNGRADES = {
    "apt": "apt-get -y install bar foo; cut_in bar-preinst apt-get -y --allow-downgrades install bar=1 foo=1",
    "pacman": "pacman --noconfirm -Sy bar foo; cp /srv/pool/*-1-1-any.* /var/cache/pacman/pkg\n"
    "cut_in bar -U /var/cache/pacman/pkg/bar-1-1-any.pkg.tar.gz /var/cache/pacman/pkg/foo-1-1-any.pkg.tar.gz",
    "dnf": "dnf -y upgrade bar foo; cut_in bar-pre dnf -y downgrade bar foo",
}
#: Each installs the owner's build of a version that the mirror has too.
OWN_BUILDS = {
    "apt": "package other 2; dpkg -i /srv/pool/other_2.deb",
    "pacman": "pacman -Sy; package other 2; pacman --noconfirm -U /srv/pool/other-2-1-any.pkg.tar.gz",
    "dnf": "package other 2; rpm -U /srv/pool/other-2.rpm",
}
#: The upgrade of foo runs /run/hang-..., and is cut.
UPGRADES = {
    "apt": ("foo-postinst", "cut_in foo-postinst apt-get -y -o Dpkg::Options::=--force-confold install foo"),
    "pacman": ("foo", "cut_in foo -Sy foo"),
}


@pytest.fixture
def device(request):
    name = request.param
    with Container(SYSTEMS[name][0]) as container:
        container.updater, container.do = name, lambda script: container.sh(f"{SYSTEMS[name][1]}\n{script}")
        yield container


def repair(device, is_hardened):
    if is_hardened:
        assert "\nsound after" in device.pipe(BOOT).stdout, device.sh("cat /var/lib/edgelab-harden/log")
    else:
        assert recover(device, device.updater)[0].status == "repaired"


every_updater = pytest.mark.parametrize("device", SYSTEMS, indirect=True)
hardened_or_not = pytest.mark.parametrize("is_hardened", [False, True], ids=["recover", "self-repair"])


@hardened_or_not
@every_updater
def test_an_install_ends_with_only_its_dependency_marked_as_one(device, is_hardened):
    cut, dependencies = INSTALLS[device.updater]
    if is_hardened:
        harden_directly(device, device.updater)
    device.do(cut)
    repair(device, is_hardened)
    assert device.sh(dependencies) == "first"


@hardened_or_not
@every_updater
def test_a_removal_is_finished(device, is_hardened):
    if is_hardened:
        harden_directly(device, device.updater)
    device.do(REMOVALS[device.updater])
    repair(device, is_hardened)
    assert device.sh("ls -d /usr/lib/foo /etc/foo.* /var/lib/pacman/local/foo-* 2>/dev/null || true") == ""
    assert recover(device, device.updater)[0].status == "healthy"


@hardened_or_not
@every_updater
def test_a_downgrade_is_finished(device, is_hardened):
    if is_hardened:
        harden_directly(device, device.updater)
    device.do(DOWNGRADES[device.updater])
    repair(device, is_hardened)
    assert device.sh("cat /usr/lib/bar/code /usr/lib/foo/code") == "bar 1\nfoo 1"


@every_updater
def test_the_mirrors_build_never_stands_in_for_the_owners_of_the_same_version(device):
    device.do(f"INSTALL='echo mine >>usr/lib/other/program'\n{OWN_BUILDS[device.updater]}; : >/usr/lib/other/program")
    health, _ = recover(device, device.updater)
    assert health.status == "needs a visit"
    assert "no copy of other" in health.reason
    assert device.sh("cat /usr/lib/other/program") == ""


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_a_package_that_was_only_recommended_stays_out(device):
    device.do("""package first 1; package wanted 1 'Recommends: extra'; package extra 1
        publish first_1 wanted_1 extra_1
        cut_in first-preinst apt-get -y --no-install-recommends install first wanted""")
    repair(device, is_hardened=False)
    assert device.sh("ls -d /usr/lib/wanted /usr/lib/extra 2>/dev/null || true") == "/usr/lib/wanted"


@hardened_or_not
@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_the_owners_later_orders_outrank_the_interrupted_ones(device, is_hardened):
    if is_hardened:
        harden_directly(device, "apt")
    device.do("""package extra 1; publish extra_1 foo_2 other_2
        cut_in other-postinst apt-get -y install extra foo other
        dpkg --configure -a; dpkg -P extra; dpkg -i /srv/pool/foo_1.deb; echo patched >>/usr/lib/foo/code""")
    if is_hardened:
        repair(device, is_hardened)
    assert recover(device, "apt")[0].status == "healthy"
    assert device.sh("cat /usr/lib/extra/code /usr/lib/foo/code 2>/dev/null || true") == "foo 1\npatched"


@pytest.mark.parametrize(
    "cut", ["foo-preinst dpkg -i /srv/pool/foo_1.deb", "bar-preinst apt-get -y install bar foo"], ids=["dpkg", "apt"]
)
@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_a_version_that_a_pin_forbids_is_not_installed(device, cut):
    device.do(f"""cp /srv/pool/foo_2.deb /var/cache/apt/archives/foo_2_all.deb; cut_in {cut}
        printf 'Package: foo\\nPin: version 2\\nPin-Priority: -1\\n' >/etc/apt/preferences.d/foo""")
    repair(device, is_hardened=False)
    assert device.sh("cat /usr/lib/foo/code") == "foo 1"


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_a_package_of_links_is_sound_with_no_checksums_and_the_owners_file_for_a_link(device):
    device.do("""INSTALL='rm -r etc/* usr/lib/links/*; ln -s true usr/lib/links/link' package links 1
        dpkg -i /srv/pool/links_1.deb; : >/var/lib/dpkg/info/links.md5sums; sleep 0.1
        rm /usr/lib/links/link; echo mine >/usr/lib/links/link""")
    assert recover(device, "apt")[0].status == "healthy"


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_a_reinstall_keeps_the_links_and_modes_that_dpkg_does_not_verify(device):
    device.do("""INSTALL='ln -s code usr/lib/app/link; ln -s code usr/lib/app/wrapper' package app 1; publish app_1
        dpkg -i /srv/pool/app_1.deb; cd /usr/lib/app; ln -sf program link; rm wrapper; echo mine >wrapper
        chmod 700 program; sed -i '/^Package: app$/,/^$/d' /var/lib/dpkg/status""")
    repair(device, is_hardened=False)
    assert device.sh("cd /usr/lib/app; readlink link; cat wrapper; stat -c %a program") == "program\nmine\n700"


@pytest.mark.parametrize("device", UPGRADES, indirect=True)
def test_settings_that_a_script_emptied_get_their_saved_bytes_and_a_later_write_is_only_reported(device):
    hook, cut = UPGRADES[device.updater]
    harden_directly(device, device.updater)
    device.do(f"""echo mine | tee /etc/foo.conf /etc/foo.extra; echo ': >/etc/foo.conf' >/run/hang-{hook}; {cut}
        until [ -e /var/lib/edgelab-harden/transaction/ended ]; do sleep 0.1; done; sleep 0.1; : >/etc/foo.extra""")
    repair(device, is_hardened=True)
    assert device.sh("grep -c '' /etc/foo.extra || true; cat /etc/foo.conf") == "0\nmine"
    assert {"code": "file_empty", "detail": "/etc/foo.extra"} in recover(device, device.updater)[0].notes


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_with_no_record_emptied_settings_never_get_the_packages_default(device):
    hook, cut = UPGRADES["apt"]
    device.do(f"echo mine >/etc/foo.conf; echo ': >/etc/foo.conf' >/run/hang-{hook}; {cut}")
    health, _ = recover(device, "apt")
    assert health.notes == [{"code": "file_empty", "detail": "/etc/foo.conf"}]


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_the_record_shows_what_dpkg_has_lost_of_a_package_in_the_transaction(device):
    harden_directly(device, "apt")
    device.do("""cut_in bar-preinst apt-get -y install bar foo; rm -r /srv/mirror /srv/pool /var/log/apt/history.log
        cd /var/lib/dpkg/info; sed -i '$d' foo.list; rm foo.prerm""")
    repair(device, is_hardened=True)
    lines = device.sh("cat /run/edgelab-heal/lines").splitlines()
    assert {f"replaced /var/lib/dpkg/info/foo.{member}" for member in ("list", "prerm")} <= set(lines)
    assert device.sh("cat /usr/lib/foo/code /usr/lib/bar/code") == "foo 2\nbar 2"


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_the_self_repair_runs_only_after_an_interruption_and_stays_within_it(device):
    harden_directly(device, "apt")
    device.sh("apt-mark hold other; : >/usr/lib/other/program; : >/etc/ld.so.cache; sleep 3")
    assert device.sh(BOOT) == ""
    device.do("cut_in foo-postinst apt-get -y install foo")
    repair(device, is_hardened=True)
    assert device.sh("cat /usr/lib/other/program /etc/ld.so.cache") == ""


@pytest.mark.parametrize("device", ["pacman"], indirect=True)
def test_a_transaction_that_a_hook_refused_is_not_carried_out_at_boot(device):
    harden_directly(device, "pacman")
    device.sh("""printf '%s\\n' '[Trigger]' 'Operation = Remove' 'Type = Package' 'Target = *' '[Action]' \\
        'When = PreTransaction' 'Exec = /bin/false' AbortOnFail >/etc/pacman.d/hooks/guard.hook
        ! pacman --noconfirm -R bar; rm /etc/pacman.d/hooks/guard.hook""")
    assert "repairs: none" in device.sh(BOOT)
    assert device.sh("pacman -Qq bar") == "bar"


@pytest.mark.parametrize("device", ["dnf"], indirect=True)
def test_rpms_temporary_files_are_removed(device):
    device.sh("touch '/usr/lib/foo/code;6789abcd' '/usr/lib/foo/mine;6789abcd'")
    repair(device, is_hardened=False)
    assert device.sh("ls /usr/lib/foo/*\\;*") == "/usr/lib/foo/mine;6789abcd"


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_the_copies_that_repairs_set_aside_are_bounded_but_those_of_an_earlier_release_stay(device):
    device.sh("""mkdir -p /var/lib/edgelab-testbed/aside; cd /var/lib/edgelab-testbed/aside
        mkdir 20250101T000000Z $(seq -f 202601%02gT000000Z-repair 25); truncate -s 5000 /usr/lib/foo/program""")
    repair(device, is_hardened=False)
    kept = device.sh("ls /var/lib/edgelab-testbed/aside").split()
    assert (len(kept), kept[0], kept[1]) == (21, "20250101T000000Z", "20260107T000000Z-repair")


@pytest.mark.parametrize("device", ["pacman"], indirect=True)
def test_the_record_keeps_the_reason_of_a_package_whose_entry_was_lost(device):
    harden_directly(device, "pacman")
    device.do("pacman -D --asdeps foo; cut_in foo -Syu; rm -r /var/lib/pacman/local/foo-*")
    repair(device, is_hardened=True)
    assert device.sh("pacman -Qd") == "foo 2-1"


@pytest.mark.parametrize("device", ["dnf"], indirect=True)
def test_the_record_keeps_the_reasons_that_dnfs_history_has_lost(device):
    harden_directly(device, "dnf")
    device.do(f"dnf -qy mark remove bar; {INSTALLS['dnf'][0]}; rm /var/lib/dnf/history.sqlite*")
    repair(device, is_hardened=True)
    assert device.sh("dnf -q repoquery --userinstalled --qf '%{name}'").split() == ["foo", "other", "wanted"]


@pytest.mark.parametrize("device", ["dnf"], indirect=True)
def test_a_dependency_that_the_owner_has_chosen_since_the_record_stays_chosen(device):
    harden_directly(device, "dnf")
    device.do(f"dnf -qy mark remove bar; {REMOVALS['dnf']}; dnf -qy --noplugins mark install bar")
    device.sh(BOOT)
    assert "bar" in device.sh("dnf -q repoquery --userinstalled --qf '%{name}'").split()
