"""The filters of the apt updater."""

import pytest
from unit.updaters.filters import Case

SHA256, MD5 = "5e" * 32, "d4" * 16
STATES = """
    installed ok bash:arm64 5.2.37-2
    installed ok libc6:arm64 2.41-12
    installed ok man-db:arm64 2.13.1-1
    unpacked ok curl:arm64 8.14.1-2
    half-configured ok udev:arm64 257.7-1
    triggers-pending ok libc-bin:arm64 2.41-12
    half-installed ok tzdata:all 2025b-4
    unpacked reinstreq vim:arm64 2:9.1.1230-2
    config-files ok nano:arm64 8.4-1
    not-installed ok ed:arm64
    """
FINISHED = """\
Start-Date: 2025-09-01  06:10:02
Commandline: apt-get install nano
Install: nano:arm64 (8.4-1)
End-Date: 2025-09-01  06:10:05

"""
BEGUN = """\
Start-Date: 2025-10-09  08:53:20
Commandline: apt-get -q -y full-upgrade
Install: libnew1:arm64 (1.0-1, automatic), agent:arm64 (2.0)
Upgrade: libc6:arm64 (2.41-11, 2.41-12), vim:arm64 (2:9.1.1230-1, 2:9.1.1230-2)
Remove: libold1:arm64 (0.9-1)
"""
DPKG_LOG = """
    2025-09-01 06:10:03 status installed libc6:arm64 2.41-11
    2025-10-09 08:53:21 upgrade libc6:arm64 2.41-11 2.41-12
    2025-10-09 08:53:22 status unpacked libc6:arm64 2.41-12
    2025-10-09 08:53:23 status installed libc6-dev:arm64 2.41-13
    """
DIVERSIONS = "/bin/sh\n/bin/sh.distrib\ndash\n/usr/bin/own\n/usr/bin/own.real\n:\n"
DECLARED = "File /usr/share/man man-db/noawait\nldconfig libc6:arm64\nFile /etc/udev/hwdb.d udev\n"

CASES = [
    Case(
        "new_sizes",
        "a package counts once, and with its download's size if it gives no other",
        input="""
        Package: libc6
        Architecture: arm64
        Installed-Size: 9000
        Size: 2048000
        Description: C library
         Size: 1

        Package: libc6
        Architecture: arm64
        Installed-Size: 9000
        Size: 2048000

        Package: own
        Architecture: all
        Size: 10240
        """,
        output="2010 9010\n",
    ),
    Case(
        "unended_run",
        "each action",
        input=FINISHED + BEGUN + "Purge: telnetd:arm64 (1), ftp:arm64 (2)\n",
        output="""
        install agent:arm64 2.0 manual
        install libnew1:arm64 1.0-1 auto
        install vim:arm64 2:9.1.1230-2 kept
        install libc6:arm64 2.41-12 kept
        remove libold1:arm64 -
        purge ftp:arm64 -
        purge telnetd:arm64 -
        """,
    ),
    Case("unended_run", "a later run hides it", input=BEGUN + FINISHED),
    Case("unended_run", "a downgrade", input="Downgrade: app:all (2, 1)\n", output="install app:all 1 downgrade\n"),
    Case(
        "overruled_by_dpkg asked '2025-10-09 08:53:20'",
        "later orders count, also under a clock that fell behind; earlier ones and reinstalls do not",
        files={"asked": "install waiting 2\ninstall app 2\ninstall extra 1\ninstall again 2\nremove old -\n"},
        input="""
        2025-10-09 08:53:20 install waiting <none> 1
        2025-10-09 08:53:20 upgrade app 1 2
        2025-10-09 08:53:21 remove old 1 <none>
        2025-10-09 08:00:00 upgrade again 1 1
        2025-10-09 08:00:01 upgrade app 2 1
        2025-10-09 08:00:02 purge unrelated 1 <none>
        """,
        output="app\n",
    ),
    Case(
        "negative_priorities",
        "a version's own priority, and not its source's",
        input="app:\n  Version table:\n     3 500\n         -1 file:/a Packages\n     2 -1\n *** 1 -5\n",
        output="app 2\napp 1\n",
    ),
    Case("unfinished_version libc6", "an upgrade with no end", input=DPKG_LOG, output="2.41-12\n"),
    Case(
        "unended_run",
        "a torn line is not believed",
        input=BEGUN[: BEGUN.index("1230-2")],
        output="install agent:arm64 2.0 manual\ninstall libnew1:arm64 1.0-1 auto\n",
    ),
    Case(
        "transaction_stages asked arm64",
        "with no history, dpkg's states alone",
        files={"asked": ""},
        input="""
        install ok installed bash:arm64 5
        install ok unpacked curl:arm64 8
        install ok triggers-pending libc-bin:arm64 2
        install ok half-installed tzdata:all 2025
        hold reinstreq unpacked vim:armhf 9
        purge ok half-installed telnetd:all 1
        deinstall ok installed later:all 1
        deinstall ok config-files nano:arm64 8
        """,
        output="""
        unconfigured curl:arm64 install curl -
        triggered libc-bin:arm64 install libc-bin -
        half-installed tzdata:all install tzdata -
        half-installed vim:armhf install vim:armhf -
        pending telnetd:all purge telnetd -
        """,
    ),
    Case(
        "transaction_stages asked arm64",
        "what was asked for, less what the owner has held, removed or installed again since",
        files={
            "asked": """
            install done 2 kept
            install waiting 2 kept
            install held 2 kept
            install purged 2 kept
            install new 1 auto
            remove going -
            purge back -
            purge conffiles -
            """
        },
        input="""
        install ok installed done:all 2
        install ok installed waiting:arm64 1
        hold ok installed held:all 1
        deinstall ok installed going:all 1
        install ok installed back:all 1
        purge ok config-files conffiles:all 1
        """,
        output="""
        done done:all install done 2
        pending waiting:arm64 install waiting 2 1
        pending going:all remove going -
        pending conffiles:all purge conffiles -
        pending new install new 1
        """,
    ),
    Case(
        "kinds_of_differing excluded",
        "an excluded file may be missing, but not changed",
        files={"excluded": "/usr/share/doc/*\n/usr/lib/libstdc++.so.?\n"},
        input="""
        ??5?????? c /etc/issue
        missing     /usr/share/a b
        missing     /usr/share/doc/bash/README.gz
        ??5??????   /usr/share/doc/bash/copyright
        missing     /usr/lib/libstdc++.so.6
        missing     /usr/lib/libstdc++.so.6.0.33
        missing     /usr/lib/x/y (Not a directory)
        """,
        output="""
        config /etc/issue
        other /usr/share/a b
        other /usr/share/doc/bash/copyright
        other /usr/lib/libstdc++.so.6.0.33
        other /usr/lib/x/y
        """,
    ),
    Case(
        "sums_with_versions states",
        "not of a package that is half installed or removed",
        files={"states": STATES},
        input="1 9 ./bash.list\n2 9 ./libc6:arm64.postinst\n3 9 ./tzdata.list\n4 9 ./nano.postrm\n",
        output="metadata 5.2.37-2 1 bash.list\nmetadata 2.41-12 2 libc6:arm64.postinst\n",
    ),
    Case(
        "installed_since status",
        "only a version that the copy lacks",
        files={"status": "Package: libc6\nVersion: 2.41-11\n\nPackage: libc6-dev\nVersion: 2.41-12\n"},
        input=DPKG_LOG,
        output="libc6-dev:arm64=2.41-13\n",
    ),
    Case(
        "places_in_package diversions bash wanted",
        "a diverted file is at its other place",
        files={"diversions": DIVERSIONS, "wanted": "/bin/sh\n/bin/sh.distrib\n/bin/bash\n"},
        input="/bin\n/bin/bash\n/bin/sh\n",
        output="/bin/bash\t/bin/bash\n/bin/sh\t/bin/sh.distrib\n",
    ),
    Case(
        "places_in_package diversions dash wanted",
        "but not the diverting package's own",
        files={"diversions": DIVERSIONS, "wanted": "/bin/sh\n/bin/sh.distrib\n"},
        input="/bin/sh\n",
        output="/bin/sh\t/bin/sh\n",
    ),
    Case(
        "lists_without_record states",
        "with and without an architecture",
        files={"states": STATES},
        input="""
        /var/lib/dpkg/info/bash.list
        /var/lib/dpkg/info/libc6:arm64.list
        /var/lib/dpkg/info/libnew1:arm64.list
        /var/lib/dpkg/info/python3.13.list
        """,
        output="libnew1\npython3.13\n",
    ),
    Case(
        "lists_without_record states",
        "a glob that matched nothing",
        files={"states": STATES},
        input="/var/lib/dpkg/info/*.list\n",
    ),
    Case("last_logged_version libc6", "not that of a longer name", input=DPKG_LOG, output="2.41-12\n"),
    Case("last_logged_version libc", "never logged", input=DPKG_LOG, output="\n"),
    Case(
        "empty_or_absent_lists states",
        "each way to lose one",
        files={
            "states": """
            installed ok bash:arm64 5.2.37-2
            installed ok libc6:arm64 2.41-12
            installed ok libssl3:arm64 3.5.1-1
            installed ok sed:arm64 4.9-2
            installed ok tar:arm64 1.35-3
            installed ok meta:all 1
            unpacked ok curl:arm64 8.14.1-2
            """
        },
        input="""
        bash.list 2400
        bash.md5sums 4100
        libc6:arm64.list 0
        libc6:arm64.md5sums 22000
        libssl3:arm64.md5sums 700
        sed.list 3000
        meta.list 0
        meta.md5sums 0
        """,
        output="libc6:arm64 list\nlibssl3:arm64 list\nsed md5sums\ntar list\nmeta md5sums\n",
    ),
    Case(
        "released_sums",
        "the lists that apt keeps, by SHA-256",
        input="deb_trixie_InRelease\nown_._Release\n",
        files={
            "deb_trixie_InRelease": f"""
            Suite: stable
            MD5Sum:
             {MD5} 56000000 main/binary-arm64/Packages
            SHA256:
             {SHA256} 56000000 main/binary-arm64/Packages
             {SHA256}  9600000 main/binary-arm64/Packages.xz
             {SHA256}   480000 main/i18n/Translation-pt_BR
             {SHA256} 58000000 main/source/Sources
            """,
            "own_._Release": f"SHA256:\n {SHA256} 8461 Packages\n",
        },
        output=f"""
        {SHA256} deb_trixie_main_binary-arm64_Packages
        {SHA256} deb_trixie_main_i18n_Translation-pt_BR
        {SHA256} own_._Packages
        """,
    ),
    Case("released_sums", "no releases"),
    Case(
        "held_packages",
        "not a hold whose name is lost",
        input="""
        Package: bash
        Status: install ok installed

        Package: raspi-firmware
        Essential: no
        Status: hold ok installed

        Status: hold ok installed
        Version: 1
        """,
        output="raspi-firmware\n",
    ),
    Case(
        "info_files_of python3.13",
        "a name with a dot",
        input="""
        /var/lib/dpkg/info/python3.13.postinst
        /var/lib/dpkg/info/python3.13:arm64.md5sums
        /var/lib/dpkg/info/python3.13-minimal.list
        /var/lib/dpkg/info/python3.list
        """,
        output="/var/lib/dpkg/info/python3.13.postinst\n/var/lib/dpkg/info/python3.13:arm64.md5sums\n",
    ),
    Case(
        "undiverted diversions",
        "a diverted file",
        files={"diversions": DIVERSIONS},
        input="/usr/bin/own.real\n/usr/bin/curl\n/bin/sh\n",
        output="/usr/bin/own\n/usr/bin/curl\n/bin/sh\n",
    ),
    Case(
        "undiverted diversions",
        "a torn entry",
        files={"diversions": "/bin/sh\n/bin/sh.distrib\n"},
        input="/bin/sh.distrib\n",
        output="/bin/sh.distrib\n",
    ),
    Case("undiverted absent", "no table", input="/usr/bin/curl\n", output="/usr/bin/curl\n"),
    Case(
        "fullest_names",
        "both architectures, and no bare name beside them",
        input="libc6:armhf\nbash\nlibc6\nlibc6:arm64\nlibc6-dev\nbash\nlibc6:arm64\n",
        output="bash\nlibc6-dev\nlibc6:arm64\nlibc6:armhf\n",
        any_order=True,
    ),
    Case(
        "paths_and_places",
        "each kind of diversion",
        input="""
        /.
        /usr/bin/a b
        /usr/bin/sh
        package diverts others to: /usr/bin/sh.distrib
        /usr/bin/pod2latex
        diverted by libpod-latex-perl to: /usr/bin/pod2latex.bundled
        /usr/bin/own
        locally diverted to: /usr/bin/own.real
        """,
        output="""
        /.\t/.
        /usr/bin/a b\t/usr/bin/a b
        /usr/bin/sh\t/usr/bin/sh
        /usr/bin/pod2latex\t/usr/bin/pod2latex.bundled
        /usr/bin/own\t/usr/bin/own.real
        """,
    ),
    Case(
        "control_fields",
        "a field goes with its further lines",
        input=f"""
        Package: nano
        Status: install ok installed
        Version: 8.4-1
        Config-Version: 8.3-1
        Conffiles:
         /etc/nanorc {MD5}
        Description: small, friendly text editor
         Status: is shown in the last line.
        """,
        output="""
        Package: nano
        Version: 8.4-1
        Description: small, friendly text editor
         Status: is shown in the last line.
        """,
    ),
    Case(
        "newest_of_each_flavour",
        "Pi OS, where 6.12 follows 6.6",
        input="""
        6.12.25+rpt-rpi-v8 linux-image-6.12.25+rpt-rpi-v8
        6.6.51+rpt-rpi-v8 linux-image-6.6.51+rpt-rpi-v8
        6.6.51+rpt-rpi-2712 linux-image-6.6.51+rpt-rpi-2712
        """,
        output="linux-image-6.12.25+rpt-rpi-v8\nlinux-image-6.6.51+rpt-rpi-2712\n",
    ),
    Case(
        "newest_of_each_flavour",
        "the ABI's number is no flavour",
        input="""
        6.8.0-1010-raspi linux-image-6.8.0-1010-raspi
        6.8.0-999-raspi linux-image-6.8.0-999-raspi
        """,
        output="linux-image-6.8.0-1010-raspi\n",
    ),
    Case(
        "trigger_interests info/man-db.triggers info/libc6:arm64.triggers",
        "interests, and no activations",
        files={
            "info/man-db.triggers": "# interest /usr/man\ninterest-noawait /usr/share/man\n",
            "info/libc6:arm64.triggers": "activate ldconfig\ninterest-await ldconfig\ninterest /usr/lib/gconv\n",
        },
        output="File /usr/share/man man-db/noawait\nldconfig libc6:arm64\nFile /usr/lib/gconv libc6:arm64\n",
    ),
    Case(
        "trigger_mismatches states declared",
        "an interrupted package may differ",
        files={"states": STATES, "declared": DECLARED},
        input="File /usr/share/man man-db/noawait\nldconfig libc6:arm64\nFile /usr/share/zoneinfo tzdata\n",
    ),
    Case(
        "trigger_mismatches states declared",
        "a loss on each side",
        files={"states": STATES, "declared": DECLARED},
        input="ldconfig libc6:arm64\nFile /usr/share/bash bash/noawait\n",
        output="""
        finding metadata_damaged /var/lib/dpkg/info/bash.triggers
        finding state_damaged /var/lib/dpkg/triggers/File
        """,
    ),
    Case(
        "diversion_entries",
        "a torn file, and then its copy",
        input="/bin/sh\n/bin/sh.distrib\ndash\n/usr/bin/own\n" + DIVERSIONS,
        output=DIVERSIONS,
    ),
    Case(
        "diversion_entries",
        "the file wins over its copy",
        input="/bin/sh\n/bin/sh.new\nbash\n/bin/sh\n/bin/sh.distrib\ndash\n",
        output="/bin/sh\n/bin/sh.new\nbash\n",
    ),
    Case(
        "first_for_each_path",
        "the file wins over its copy",
        input="""
        root crontab 2755 /usr/bin/crontab
        root root 755 /opt/a b
        root root 755 /usr/bin/crontab
        root root 755 /opt/a c
        """,
        output="root crontab 2755 /usr/bin/crontab\nroot root 755 /opt/a b\nroot root 755 /opt/a c\n",
    ),
    Case(
        "mark_entries",
        "whole marks, once each",
        input="""
        Package: libc6
        Architecture: arm64
        Auto-Installed: 1

        Package: torn
        Architecture: arm64
        Package: libc6
        Architecture: armhf
        Auto-Installed: 1

        Architecture: arm64
        Auto-Installed: 1

        Package: nano
        Architecture: arm64
        Auto-Installed: 0

        Package: libc6
        Architecture: arm64
        Auto-Installed: 1
        """,
        output="""
        Package: libc6
        Architecture: arm64
        Auto-Installed: 1

        Package: libc6
        Architecture: armhf
        Auto-Installed: 1

        """,
    ),
    Case(
        "pending_in_plan plan",
        "an upgrade, an install and a removal",
        files={
            "plan": """
            Calculating upgrade...
            2 upgraded, 1 newly installed, 1 to remove and 0 not upgraded.
            Remv libold1 [0.9-1] [agent:arm64 ]
            Inst libc6 [2.41-11] (2.41-12 Debian:13.1/stable [arm64]) [libc6:armhf on libc6:arm64] []
            Inst libc6:armhf [2.41-11] (2.41-12 Debian:13.1/stable, Debian-Security:13/stable-security [armhf])
            Inst libnew1 (1:1.0-1 Debian:13.1/stable [arm64])
            Conf libc6 (2.41-12 Debian:13.1/stable [arm64])
            """
        },
        input="bash:arm64 5.2.37-2\nlibc6:arm64 2.41-11\nlibc6:armhf 2.41-11\nlibold1:arm64 0.9-1\n",
        output="""
        pending libold1:arm64 0.9-1 -
        pending libc6:arm64 2.41-11 2.41-12
        pending libc6:armhf 2.41-11 2.41-12
        pending libnew1:arm64 - 1:1.0-1
        """,
    ),
    Case(
        "pending_in_plan plan",
        "a change of architecture",
        files={"plan": "Inst agent [1] (2 Own:1/stable [all])\n"},
        input="agent:arm64 1\n",
        output="pending agent:arm64 1 -\npending agent:all - 2\n",
    ),
    Case(
        "files_of_packages diversions . ./info/a:arm64.list ./info/b.list",
        "a diverted file, and the lists themselves",
        files={"diversions": "/bin/x\n/bin/x.real\nb\n", "info/a:arm64.list": "/bin/x\n", "info/b.list": "/y z\n"},
        output="""
            a:arm64 /info/a:arm64.list
            a:arm64 /info/a:arm64.md5sums
            a:arm64 /bin/x
            a:arm64 /bin/x.real
            b /info/b.list
            b /info/b.md5sums
            b /y z
        """,
    ),
    Case(
        "shorten_lists diversions info .",
        "a diverted file keeps its own name, and a package with a changed list stays whole",
        files={"diversions": "/x\n/x.real\nb\n", "info/a:arm64.list": "/w\n/x\n/y z\n", "info/b.list": "/v\n"},
        input="a:arm64 /x.real\na:arm64 /y z\nb /info/b.md5sums\n",
        output="info/a:arm64.md5sums\ninfo/b.list\ninfo/b.md5sums\n",
        written={"a:arm64.list": "/x\n/y z\n"},
        any_order=True,
    ),
    Case(
        "split_query ./",
        "a package with no version, one that is removed, and one whose configuration file is obsolete",
        input="""
        install ok installed libc6:arm64 2.41-12 libc6:arm64
         /etc/ld.so.conf.d/a.conf 5f1e
         /etc/b c.conf 77aa
        install ok not-installed new:all  new

        deinstall ok config-files gone:all 1 gone
         /etc/gone.conf 12ab
        hold ok installed old:all 1:2 old
         /etc/old.conf 12ab obsolete
        """,
        written={
            "states": "installed ok libc6:arm64 2.41-12\nnot-installed ok new:all \n"
            "config-files ok gone:all 1\ninstalled ok old:all 1:2\n",
            "wants": "install ok installed libc6:arm64 2.41-12\ninstall ok not-installed new:all \n"
            "deinstall ok config-files gone:all 1\nhold ok installed old:all 1:2\n",
            "examined-packages": "libc6:arm64 2.41-12\nold:all 1:2\n",
            "with-conffiles": "libc6:arm64 libc6\n",
        },
    ),
    Case(
        "files_with_roles times .",
        "a package with two roles, and one with no list",
        files={"times": "17.250 ./info/a.list\n", "info/a.list": "/.\ngarbage\n/x y\n"},
        input="\noutgoing /info/a\ninstalled /info/a\nleaving /info/b\n",
        output="""
        outgoing 0 0 /info/a
        outgoing 0 17250 /.
        outgoing 0 17250 /x y
        installed 0 0 /info/a
        installed 0 17250 /.
        installed 0 17250 /x y
        leaving 0 0 /info/b
        """,
    ),
    Case(
        "unpacked_with_files debs",
        "an epoch, another version, and a package that is half installed",
        files={"debs": "/cache/a_1%3a2-1_all.deb\n/new/b_3_all.deb\n/new/c_1_all.deb\n/new/*deb\n"},
        input="unpacked ok a:all 1:2-1\ninstalled ok b:all 2\nhalf-installed ok c:all 1\ninstalled ok d:all 1\n",
        output="a:all 1:2-1\n",
    ),
    Case(
        "lost_alternatives selections records",
        "a record that cannot be read, and a link that none has",
        files={"selections": "awk auto /usr/bin/mawk\n", "records": "auto\n/usr/bin/awk\nnawk\n"},
        input="record awk\nrecord pager\nrecord vi.dpkg-tmp\nlink awk\nlink nawk\nlink pager\nlink vi\n",
        output="record pager\nlink vi\n",
    ),
    Case("shorter_pairs", "sizes are numbers", input="9 a b\n10 c\n5 d\n5 e\n10 f\n9 g\n", output="a b\nc\n"),
    Case(
        "with_candidates policy",
        "apt names only a foreign architecture",
        files={
            "policy": """
            libc6:
              Installed: 1
              Candidate: 2
              Version table:
                 3 -1
                    500 file:/mirror ./ Packages
                 2 500
             *** 1 100
            libc6:armhf:
              Candidate: 1
             *** 1 100
            """
        },
        input="libc6:arm64 2\nlibc6:armhf 2\nunknown:all 2\n",
        output="libc6:arm64 2 2 3\nlibc6:armhf 2 1 1\n",
    ),
    Case(
        "without_installed installed",
        "another version or architecture stays",
        files={"installed": "a:all 2\nb:all 1\nc:armhf 2\n"},
        input="".join(f"Package: {name}\nVersion: 2\nArchitecture: all\n\n" for name in "abc"),
        output="".join(f"Package: {name}\nVersion: 2\nArchitecture: all\n\n" for name in "bc"),
    ),
    Case(
        "listed_versions wanted",
        "other bytes are passed over, and so is a version that is only installed",
        files={"wanted": "a:all 2 aaa\nb:all 2 bbb\nc:all 2\nd:all 2\n"},
        input="".join(
            f"Package: {name}\nVersion: 2\nArchitecture: all\n{checksum}\n"
            for name, checksum in zip("abcd", ("SHA256: aaa\n", "SHA256: xxx\n", "SHA256: ccc\n", ""), strict=True)
        ),
        output="a:all=2\nc:all=2\n",
    ),
    Case(
        "frozen_packages",
        "an epoch",
        input="Package: a\nVersion: 1:2\nArchitecture: all\nDescription: b\n c\nFilename: ./a_1_3a2.deb\nSHA256: f\n\n",
        output="f a_1_3a2.deb a:all 1:2\n",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("apt", tmp_path) == case.expected()
