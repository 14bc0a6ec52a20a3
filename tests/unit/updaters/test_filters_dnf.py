"""The filters of the dnf updater."""

import pytest
from unit.updaters.filters import Case

SHA256 = "5e" * 32
DNF4_HISTORY = """
    Transaction ID : 7
    Begin time     : Thu Oct  9 08:53:20 2025
    Begin rpmdb    : 2f1c0a
    End time       : Thu Jan  1 00:00:00 1970
    End rpmdb      : {}
    Return-Code    : Failure: 1
    Command Line   : -y upgrade
    Packages Altered:
     ** Install   new-tools-2-1.noarch      @updates
     ** Obsoleted utils-1-1.noarch          @@System
     ** Upgrade   vim-data-2:9.1-2.noarch   @updates
        Upgraded  vim-data-2:9.1-1.noarch   @@System
    """
DNF5_HISTORY = """
    Transaction ID : 7
    Begin time     : 2025-10-09 08:53:20
    End rpmdb      :
    Status         : {}
    Description    : dnf -y upgrade
    Packages altered:
      Action    Package                Reason     Repository
      Upgrade   agent-0:2-1.noarch     User       updates
      Reinstall libs-0:1-1.aarch64     Dependency fedora
      Replaced  agent-0:1-1.noarch     User       @System
    """
DNF4_PLAN = """
    Dependencies resolved.
    ================================================================
     Package          Architecture  Version     Repository     Size
    ================================================================
    Installing:
     kernel-core      aarch64       6.9.4-200   updates        18 M
     tools            noarch        2-1         updates       6.2 k
         replacing  python3.11-utils.noarch 1-1
    Upgrading:
     agent            noarch        2-1         updates       6.8 k
    Removing:
     kernel-core      aarch64       6.8.5-301   @fedora        60 M
    Removing dependent packages:
     kmod-own-6.8.5   aarch64       1-1         @System       120 k

    Transaction Summary
    ================================================================
    Install  2 Packages
    """
DNF5_PLAN = """
    Package                       Arch    Version    Repository      Size
    Removing:
     kernel-core                  aarch64 6.8.5-301  fedora      60.0 MiB
    Removing dependent packages:
     kmod-own-6.8.5               aarch64 1-1        <unknown>  120.0 KiB
    Upgrading:
     agent                        noarch  2-1        updates      6.8 KiB
       replacing agent            noarch  1-1        fedora       6.7 KiB
    Installing:
     kernel-core                  aarch64 6.9.4-200  updates     61.0 MiB
     tools                        noarch  2-1        updates      6.2 KiB
       replacing python3.11-utils noarch  1-1        fedora       6.0 KiB

    Transaction Summary:
     Installing:         2 packages
     Replacing:          2 packages
     Removing:           2 packages
    """
INSTALLED = """
    agent 1-1
    bash 5.2.26-3
    kernel-core 6.8.5-301
    kernel-core 6.8.9-300
    kmod-own-6.8.5 1-1
    python3.11-utils 1-1
    """
NEW = "agent 2-1 agent-2-1.noarch\nkernel-core 6.9.4-200 kernel-core-6.9.4-200.aarch64\ntools 2-1 tools-2-1.noarch\n"
PENDING = """
    pending agent 1-1 2-1
    pending kernel-core 6.8.9-300 6.9.4-200
    pending kmod-own-6.8.5 1-1 -
    pending python3.11-utils 1-1 -
    pending tools - 2-1
    """
XML_START = (
    '<package type="rpm"><name>agent</name><arch>noarch</arch><version epoch="0" ver="2" rel="1.fc40"/>'
    f'<checksum type="sha256" pkgid="YES">{SHA256}</checksum><location href="agent.rpm"/>'
    '<size package="6800" installed="120"/><format>'
)

CASES = [
    Case("sizes_in_kb", "the download, and then its files", "size a 1024 4096\nsize b 2048 4096\n", "3 8\n"),
    Case(
        "roles_in_transaction asked 7000",
        "installed, still to be replaced, and leaving",
        files={"asked": "in a-2-1.noarch a\nin b-2-1.noarch b\nout c-1-1.noarch c\nrecorded d-2-1.noarch\n"},
        input="".join(f"@ {name}-1.noarch {name[0]} 3 4\n/{name}\n" for name in ("a-2", "b-1", "c-1", "d-1", "e-1")),
        output="installed 3000 5999 /a-2\noutgoing 7000 7000 /b-1\nleaving 0 0 /c-1\n",
    ),
    Case(
        "recorded_once installed",
        "not two records of one version",
        files={
            "installed": """
            14 agent-1-1.noarch agent noarch agent
            15 libs-1-1.noarch libs noarch libs
            16 libs-1-1.noarch libs noarch libs
            17 agent-2-1.noarch agent noarch agent
            """
        },
        input="agent-1-1.noarch\nlibs-1-1.noarch\n",
        output="agent-1-1.noarch\n",
    ),
    Case(
        "open_transaction",
        "dnf 4, interrupted; an upgraded copy is left out",
        input=DNF4_HISTORY.format("**"),
        output="""
        in new-tools-2-1.noarch new-tools
        out utils-1-1.noarch utils
        in vim-data-2:9.1-2.noarch vim-data
        """,
    ),
    Case("open_transaction", "dnf 4, ended", input=DNF4_HISTORY.format("9b7e44")),
    Case(
        "open_transaction",
        "dnf5, interrupted",
        input=DNF5_HISTORY.format("Started"),
        output="in agent-2-1.noarch agent\nin libs-1-1.aarch64 libs\nout agent-1-1.noarch agent\n",
    ),
    Case("open_transaction", "dnf5, ended", input=DNF5_HISTORY.format("Ok")),
    Case("open_transaction", "dnf5, failed", input=DNF5_HISTORY.format("Error")),
    Case("header_end 96 8", "the signature is padded", input="   0   0   0   7   0   0  16 180\n", output="4504\n"),
    Case("header_end 96 8", "unless it ends evenly", input="   0   0   0   7   0   0  16 184\n", output="4504\n"),
    Case("header_end 4504 1", "a header of megabytes", input="   0   0   1   2   0  48   0   1\n", output="3154377\n"),
    Case("removals_in_plan", "dnf 4", input=DNF4_PLAN, output="python3.11-utils\nkernel-core\nkmod-own-6.8.5\n"),
    Case(
        "removals_in_plan",
        "dnf5, where an upgrade replaces too",
        input=DNF5_PLAN,
        output="kernel-core\nkmod-own-6.8.5\npython3.11-utils\n",
    ),
    Case("removals_in_plan", "nothing to do", input="Dependencies resolved.\nNothing to do.\nComplete!\n"),
    Case(
        "files_to_keep pending",
        "nothing in /boot, and no ghost but a kernel's",
        files={"pending": PENDING},
        input="""
        @ bash
        0 /usr/bin/bash
        @ agent
        17 /etc/agent.conf
        0 /usr/share/agent/a b
        64 /var/lib/agent/state
        0 /bootstrap
        @ kernel-core
        64 /boot/vmlinuz-6.8.5
        0 /boot
        64 /lib/modules/6.8.5/modules.dep
        """,
        output="/etc/agent.conf\n/usr/share/agent/a b\n/bootstrap\n/lib/modules/6.8.5/modules.dep\n",
    ),
    Case(
        "new_paths inodes absent",
        "not a new path to an old file",
        files={"inodes": "2050:11\n2050:12\n", "absent": "/etc/was absent\n"},
        input="""
        2050:11 /usr/sbin/agent
        2050:12 /etc/was absent
        2050:13 /usr/bin/new tool
        2051:11 /var/lib/new
        """,
        output="/etc/was absent\n/usr/bin/new tool\n/var/lib/new\n",
    ),
    Case(
        "new_paths inodes absent",
        "nothing was absent",
        files={"inodes": "2050:11\n", "absent": ""},
        input="2050:11 /usr/sbin/agent\n2050:13 /usr/bin/new\n",
        output="/usr/bin/new\n",
    ),
    Case("pending_in_plan new plan", "dnf 4", files={"new": NEW, "plan": DNF4_PLAN}, input=INSTALLED, output=PENDING),
    Case("pending_in_plan new plan", "dnf5", files={"new": NEW, "plan": DNF5_PLAN}, input=INSTALLED, output=PENDING),
    Case(
        f"describe_in_xml agent.rpm '{SHA256}  -' 6800",
        "versions, escapes and no rpmlib",
        input="""
        agent noarch 0 2 1.fc40 120
        R&D <"lab">
        PROVIDE\tagent\t=\t2-1.fc40
        REQUIRE\t/bin/sh\t\t
        REQUIRE\tlibs\t>=\t1:2.0
        REQUIRE\trpmlib(FileDigests)\t<=\t4.6.0-1
        REQUIRE\t(a >= 1 if b)\t\t
        OBSOLETE\tutils\t<\t2
        file\t/usr/share/a & b
        """,
        output=f"""
        {XML_START}
        <rpm:vendor>R&amp;D &lt;&quot;lab&quot;&gt;</rpm:vendor>
        <rpm:provides>
        <rpm:entry name="agent" flags="EQ" rel="1.fc40" ver="2"/>
        </rpm:provides>
        <rpm:requires>
        <rpm:entry name="/bin/sh"/>
        <rpm:entry name="libs" flags="GE" epoch="1" ver="2.0"/>
        <rpm:entry name="(a &gt;= 1 if b)"/>
        </rpm:requires>
        <rpm:obsoletes>
        <rpm:entry name="utils" flags="LT" ver="2"/>
        </rpm:obsoletes>
        <file>/usr/share/a &amp; b</file>
        </format></package>
        """,
    ),
    Case(
        f"describe_in_xml agent.rpm {SHA256} 6800",
        "no vendor and no files",
        input="agent noarch 0 2 1.fc40 120\n(none)\nPROVIDE\tagent\t\t\n",
        output=f'{XML_START}\n<rpm:provides>\n<rpm:entry name="agent"/>\n</rpm:provides>\n</format></package>\n',
    ),
    Case(
        "without_standing_reason recorded 100",
        "a reason that was given since the record is the owner's choice",
        input="kept dependency 50\nchosen other 150\nlost other 50\n",
        files={"recorded": "kept\nchosen\nlost\nunknown\nlost\n"},
        output="lost\nunknown\n",
    ),
    Case(
        "without_standing_reason recorded ''",
        "a trial's device has no owner to choose",
        input="kept dependency 50\nlost other 150\n",
        files={"recorded": "kept\nlost\n"},
        output="lost\n",
    ),
    Case("planned_packages", "dnf 4", input=DNF4_PLAN, output="agent 2-1\nkernel-core 6.9.4-200\ntools 2-1\n"),
    Case("planned_packages", "dnf5", input=DNF5_PLAN, output="agent 2-1\nkernel-core 6.9.4-200\ntools 2-1\n"),
    Case(
        "planned_packages",
        "an epoch of 0 is none",
        input="Upgrading:\n a noarch 0:2-1 updates 6.8 KiB\n b noarch 1:2-1 updates 6.8 KiB\n",
        output="a 2-1\nb 1:2-1\n",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("dnf", tmp_path) == case.expected()
