"""The filters of the pacman updater."""

import pytest
from unit.updaters.filters import Case

SHA256, OTHER_SHA256, MD5 = "5e" * 32, "07" * 32, "d4" * 16
CONFIG = """
    [options]
    #DBPath      = /var/lib/pacman/
    CacheDir=/mnt/cache/
    NoExtract   = usr/share/doc/* !usr/share/doc/own/* # to save room
    NoExtract   = usr/share/man/*
    """
INSTALLED = "app 1-1\nbash 5.2.037-1\nlib-x 1:2.0-1\n"
OFFERED = f"""
    app 2-1 app-2-1-any.pkg.tar.zst {SHA256}
    bash 5.2.037-1 bash-5.2.037-1-aarch64.pkg.tar.xz {SHA256}
    lib-x 1:2.0-1 lib-x-1:2.0-1-any.pkg.tar.zst {OTHER_SHA256}
    maps 2-1 maps-2-1-any.pkg.tar.zst {SHA256}
    tools 2-1 tools-2-1-any.pkg.tar.zst {SHA256} legacy utils<2
    """
CACHED = """
    app-2-1-any.pkg.tar.zst /cache/app-2-1-any.pkg.tar.zst 4100
    app-2-1-any.pkg.tar.zst.sig /cache/app-2-1-any.pkg.tar.zst.sig 119
    bash-5.2.037-1-aarch64.pkg.tar.xz /cache/bash-5.2.037-1-aarch64.pkg.tar.xz 1800000
    lib-x-1:2.0-1-any.pkg.tar.zst /cache/lib-x-1:2.0-1-any.pkg.tar.zst 9000
    maps-2-1-any.pkg.tar.zst.part /cache/maps-2-1-any.pkg.tar.zst.part 512
    tools-2-1-any.pkg.tar.zst /cache/tools-2-1-any.pkg.tar.zst 7000
    """
FINISHED = """\
[2025-09-01T06:10:02+0000] [PACMAN] Running 'pacman -S app'
[2025-09-01T06:10:03+0000] [ALPM] transaction started
[2025-09-01T06:10:03+0000] [ALPM] installed app (1-1)
[2025-09-01T06:10:04+0000] [ALPM] transaction completed
"""
UPGRADING = """\
[2025-10-09T08:53:20+0000] [PACMAN] Running 'pacman -Syu'
[2025-10-09T08:53:20+0000] [PACMAN] synchronizing package lists
[2025-10-09T08:53:21+0000] [PACMAN] starting full system upgrade
[2025-10-09T08:53:25+0000] [ALPM] transaction started
[2025-10-09T08:53:25+0000] [ALPM] removed utils (1-1)
[2025-10-09T08:53:26+0000] [ALPM] upgraded lib-x (1:1.0-1 -> 1:2.0-1)
[2025-10-09T08:53:26+0000] [ALPM-SCRIPTLET] installed nothing (really)
"""
BEGUN = "[2025-10-09T08:53:20+0000] [PACMAN] Running '{}'\n[2025-10-09T08:53:21+0000] [ALPM] transaction started\n"
DESC = """
    %NAME%
    app

    %VERSION%
    1:2.0-1

    %DESC%
    An application

    %ARCH%
    aarch64

    %SIZE%
    4096

    %DEPENDS%
    glibc
    lib-x>=2

    %PROVIDES%
    libapp.so=1-64

    """
FILES = f"%FILES%\netc/\netc/app.conf\nusr/share/a b\n\n%BACKUP%\netc/app.conf\t{MD5}\n\n"
EXPECTED = f"""
    app-1-1 {SHA256} /usr/bin/app
    app-1-1 {SHA256} /usr/share/a b
    app-1-1 link /usr/bin/application
    bash-5.2.037-1 {SHA256} /usr/bin/bash
    bash-5.2.037-1 link /usr/bin/sh
    """
DIFFERING = """
    app-1-1 /usr/share/a b
    app-1-1 /etc/app.conf
    app-1-1 /var/lib/pacman/local/app-1-1/install
    bash-5.2.037-1 /etc/bash.bashrc
    bash-5.2.037-1 /usr/bin/bash
    lib-x-1:2.0-1 /boot/x.txt
    lib-x-1:2.0-1 /usr/share/x/settings
    """
BACKUP = "etc/app.conf\netc/bash.bashrc\nusr/share/x/settings\n"
PLAN = """
    planned archlinuxarm-keyring 20250101-1
    planned app 2-1
    planned tools 2-1
    :: Starting full system upgrade...
    :: Replace lib-x with extra/tools? [Y/n]
    :: Replace lib-x with extra/app? [Y/n]
    resolving dependencies...
    """

CASES = [
    Case(
        "sizes_in_kb",
        "the download, and then its files",
        "Download Size   : 1.50 MiB\nInstalled Size  : 2.00 GiB\nDownload Size   : 2048.00 B\n",
        "1538 2097152\n",
    ),
    Case(
        "kinds_of_differing /var/lib/pacman/local/ scripts backup records",
        "each kind",
        files={
            "backup": BACKUP,
            "records": "/var/lib/pacman/local/lib-x-1:2.0-1/files\n/var/lib/pacman/local/app-1-1/desc\n",
        },
        input=DIFFERING,
        output="""
        other /usr/share/a b
        config /etc/app.conf
        config /etc/bash.bashrc
        other /usr/bin/bash
        config /boot/x.txt
        config /usr/share/x/settings
        """,
        written={"scripts": "/var/lib/pacman/local/app-1-1/install\n"},
    ),
    Case(
        "kinds_of_differing /var/lib/pacman/local/ scripts backup records",
        "an earlier finding is cleared",
        files={"backup": "", "records": "", "scripts": "/old\n"},
        written={"scripts": ""},
    ),
    Case(
        "lines_named_in_input installed",
        "whole names, in the file's order",
        files={"installed": "app 1-1\nlib-x 2-1\ntools 1-1\n"},
        input="lib-x 3-1\nlib\napp\n",
        output="app 1-1\nlib-x 2-1\n",
    ),
    Case(
        "count_lasting_lines",
        "not the date or the reason",
        input="".join(
            f"./x-1:2-1/desc:{line}\n" for line in ("%NAME%", "x", "", "%REASON%", "1", "", "%DEPENDS%", "a", "b:c")
        ),
        output="metadata - 3 x-1:2-1/desc\n",
    ),
    Case(
        "option_values NoExtract",
        "several values on several lines",
        input=CONFIG,
        output="usr/share/doc/*\n!usr/share/doc/own/*\nusr/share/man/*\n",
    ),
    Case("option_values CacheDir /var/cache/pacman/pkg", "no spaces", input=CONFIG, output="/mnt/cache/\n"),
    Case("option_values DBPath /var/lib/pacman", "the default", input=CONFIG, output="/var/lib/pacman\n"),
    Case("option_values DBPath", "no default", input=CONFIG),
    Case(
        "offered_packages",
        "the first repository with a name wins",
        input=f"""
        %FILENAME%
        tools-2-1-any.pkg.tar.zst

        %NAME%
        tools

        %VERSION%
        2-1

        %DESC%
        Some tools

        %SHA256SUM%
        {SHA256}

        %REPLACES%
        legacy
        utils<2

        %FILENAME%
        tools-3-1-any.pkg.tar.zst

        %NAME%
        tools

        %VERSION%
        3-1

        %FILENAME%
        app-2-1-any.pkg.tar.zst

        %NAME%
        app

        %VERSION%
        2-1

        %SHA256SUM%
        {OTHER_SHA256}

        """,
        output=f"""
        tools 2-1 tools-2-1-any.pkg.tar.zst {SHA256} legacy utils<2
        app 2-1 app-2-1-any.pkg.tar.zst {OTHER_SHA256}
        """,
    ),
    Case("offered_packages", "no databases"),
    Case(
        "sums_of_downloads installed cached",
        "neither an old download nor a partial one",
        files={"installed": INSTALLED, "cached": CACHED},
        input=OFFERED,
        output=f"""
        {SHA256}  /cache/app-2-1-any.pkg.tar.zst
        {SHA256}  /cache/tools-2-1-any.pkg.tar.zst
        """,
    ),
    Case(
        "sums_of_downloads installed cached",
        "an empty cache",
        files={"installed": INSTALLED, "cached": ""},
        input=OFFERED,
    ),
    Case(
        "unended_records cut empty whole last",
        "also before an empty file, and at the end",
        files={"cut": "%NAME%\napp\n", "empty": "", "whole": DESC, "last": "%FILES%\nusr/b"},
        output="cut\nlast\n",
    ),
    Case(
        "duplicate_records /db/local/",
        "two versions of a name",
        input="app 1-1\napp 2-1\napp-data 1-1\n",
        output="/db/local/app-1-1/desc\n/db/local/app-2-1/desc\n",
    ),
    Case("duplicate_records /db/local/", "none", input=INSTALLED),
    Case(
        "made_after_lock",
        "not before the lock, nor from before the clock fell behind",
        input="""
        1760000000.5000000000 /var/lib/pacman/db.lck
        1760000009.0000000000 /var/lib/pacman/local
        1760000000.2500000000 /var/lib/pacman/local/bash-5.2.037-1
        1760000000.7500000000 /var/lib/pacman/local/app-2-1
        1760090000.0000000000 /var/lib/pacman/local/maps-1-1
        """,
        output="/var/lib/pacman/local/app-2-1\n",
    ),
    Case("evidence_in_log since", "a finished transaction", files={"since": ""}, input=FINISHED),
    Case(
        "evidence_in_log since",
        "an interrupted upgrade",
        files={"since": ""},
        input=FINISHED + UPGRADING,
        output="all\nremoved utils -\ndid lib-x 1:2.0-1\nasked -Syu\ncommand -Syu\nhad app\nhad lib-x\n",
        any_order=True,
    ),
    Case(
        "evidence_in_log since",
        "an interrupted install of a file",
        files={"since": ""},
        input=BEGUN.format("/usr/bin/pacman -U /tmp/app-2-1-any.pkg.tar.zst"),
        output="asked -U\nasked app-2-1-any.pkg.tar.zst\ncommand -U\ncommand app-2-1-any.pkg.tar.zst\n",
        any_order=True,
    ),
    Case(
        "evidence_in_log since",
        "an interrupted removal",
        files={"since": ""},
        input=FINISHED + BEGUN.format("pacman -Rs app"),
        output="unwanted app\nunwanted -Rs\n",
    ),
    Case(
        "evidence_in_log since",
        "a removal that its owner broke off",
        files={"since": ""},
        input=FINISHED + BEGUN.format("pacman -Rs app") + "[2025-10-09T08:53:21+0000] [ALPM] transaction interrupted\n",
    ),
    Case(
        "evidence_in_log since",
        "the log lost the transaction",
        files={"since": "lib-x 1:2.0-1\n"},
        input=FINISHED,
        output="did lib-x 1:2.0-1\nall\nhad app\n",
        any_order=True,
    ),
    Case(
        "evidence_in_log since",
        "cut in the hooks",
        files={"since": "app 1-1\n"},
        input=FINISHED,
        output="did app 1-1\n",
    ),
    Case(
        "inferred_plan installed cached evidence",
        "done, asked for and replacing, if downloaded",
        files={
            "installed": INSTALLED,
            "cached": CACHED,
            "evidence": "all\ndid lib-x 1:2.0-1\nremoved utils -\nasked app\nasked maps\nhad bash\n",
        },
        input=OFFERED,
        output="lib-x 1:2.0-1\napp 2-1\ntools 2-1\n",
    ),
    Case(
        "inferred_plan installed cached evidence",
        "cut between two entries",
        files={"installed": "bash 5.2.037-1\n", "cached": CACHED, "evidence": "had app\nhad bash\n"},
        input=OFFERED,
        output="app 2-1\n",
    ),
    Case(
        "files_in_mtrees order /db/local/",
        "files, links, escapes and an install script",
        files={"order": "app-1-1\nbash-5-1\n"},
        input=rf"""
        #mtree
        /set type=file uid=0 gid=0 mode=644
        ./.PKGINFO time=1760000000.0 size=400 sha256digest={SHA256}
        ./.INSTALL time=1760000000.0 size=90 sha256digest={OTHER_SHA256}
        ./usr time=1760000000.0 mode=755 type=dir
        ./usr/a\040b time=1760000000.0 size=6 md5digest={MD5} sha256digest={SHA256}
        ./usr/F\305\221 time=1760000000.0 size=6 sha256digest={SHA256}
        ./usr/two\012lines time=1760000000.0 size=6 sha256digest={SHA256}
        #mtree
        ./usr/bin/sh time=1760000000.0 mode=777 type=link link=bash
        """,
        output=f"""
        app-1-1 {OTHER_SHA256} /db/local/app-1-1/install
        app-1-1 {SHA256} /usr/a b
        app-1-1 {SHA256} /usr/Fő
        bash-5-1 link /usr/bin/sh
        """,
    ),
    Case(
        "unlike_expected expected /mnt",
        "changed or gone, under another root",
        files={"expected": EXPECTED},
        input=f"""
        {SHA256}  /mnt/usr/bin/app
        {OTHER_SHA256}  /mnt/usr/share/a b
        link  /mnt/usr/bin/application
        """,
        output="app-1-1 /usr/share/a b\nbash-5.2.037-1 /usr/bin/bash\nbash-5.2.037-1 /usr/bin/sh\n",
    ),
    Case(
        "unlike_expected expected ''",
        "nothing is left",
        files={"expected": "bash-5-1 link /usr/bin/sh\n"},
        output="bash-5-1 /usr/bin/sh\n",
    ),
    Case(
        "entries_owning differing",
        "a path with a space",
        files={"differing": DIFFERING},
        input="/usr/bin/bash\n/usr/share/a b\n/usr/bin/unowned\n",
        output="app-1-1\nbash-5.2.037-1\n",
    ),
    Case("entries_owning differing", "no damage", files={"differing": DIFFERING}),
    Case(
        "with_installed_versions installed",
        "each version once",
        files={"installed": INSTALLED},
        input="app 2-1\nbash 5.2.037-1\napp 2-1\ntools 2-1\n",
        output="app 2-1\nbash 5.2.037-1\ntools 2-1\napp 1-1\n",
    ),
    Case("with_installed_versions installed", "nothing wanted", files={"installed": INSTALLED}),
    Case(
        "offers_of wanted",
        "only that very version",
        files={"wanted": "app 1-1\ntools 2-1\n"},
        input=OFFERED,
        output="tools 2-1 tools-2-1-any.pkg.tar.zst\n",
    ),
    Case(
        "without_names ready",
        "whatever the version",
        files={"ready": "app 2-1\nlib 1-1\n"},
        input=INSTALLED,
        output="bash 5.2.037-1\nlib-x 1:2.0-1\n",
    ),
    Case("without_names ready", "none is ready", files={"ready": ""}, input=INSTALLED, output=INSTALLED),
    Case(
        "entries_named_in ready",
        "whatever the version",
        files={"ready": "app 2-1\nlib-x 1:2.0-1\n"},
        input=INSTALLED,
        output="app-1-1\nlib-x-1:2.0-1\n",
    ),
    Case("entries_named_in ready", "none is ready", files={"ready": ""}, input=INSTALLED),
    Case(
        "damaged_settings /mnt ready damaged backup",
        "no edit, no plain file, and none that cannot be replaced",
        files={
            "ready": "app 1-1\nlib-x 1:2.0-1\n",
            "backup": BACKUP,
            "damaged": "/usr/share/a b\n/etc/bash.bashrc\n/boot/x.txt\n/usr/share/x/settings\n",
        },
        input=DIFFERING,
        output="/mnt/boot/x.txt\n/mnt/usr/share/x/settings\n",
    ),
    Case(
        "package_info desc files",
        "lists, and a backup without its checksum",
        files={"desc": DESC, "files": FILES},
        output="""
        pkgname = app
        pkgver = 1:2.0-1
        arch = aarch64
        size = 4096
        depend = glibc
        depend = lib-x>=2
        provides = libapp.so=1-64
        backup = etc/app.conf
        """,
    ),
    Case("listed_files files", "not the backups", files={"files": FILES}, output="etc/\netc/app.conf\nusr/share/a b\n"),
    Case("listed_files files", "a package with no files", files={"files": ""}),
    Case(
        "unowned_among added",
        "not a shared folder",
        files={"added": "/usr/\n/usr/bin/\n/usr/bin/new tool\n"},
        input="/usr/\n/usr/bin/\n/usr/bin/new\n",
        output="/usr/bin/new tool\n",
    ),
    Case(
        "served_from /state/new",
        "every kind of server goes",
        input="""
        [options]
        CacheDir = /var/cache/pacman/pkg/
        [core]
        Usage = All
        CacheServer = http://cache.example/core
        Server = http://a.example/aarch64/core
        Server = http://b.example/aarch64/core
        [own]
        """,
        output="""
        [options]
        CacheDir = /var/cache/pacman/pkg/
        [core]
        Server = file:///state/new
        Usage = All
        [own]
        Server = file:///state/new
        """,
    ),
    Case(
        "pending_in_plan plan",
        "a package that two replace leaves once",
        files={"plan": PLAN},
        input=INSTALLED,
        output="""
        pending archlinuxarm-keyring - 20250101-1
        pending app 1-1 2-1
        pending tools - 2-1
        pending lib-x 1:2.0-1 -
        """,
    ),
    Case(
        "planned_versions plan",
        "only those in the plan",
        files={"plan": PLAN},
        input="archlinuxarm-keyring\nmanjaro-keyring\n",
        output="archlinuxarm-keyring 20250101-1\n",
    ),
    Case("planned_versions plan", "no names", files={"plan": PLAN}),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("pacman", tmp_path) == case.expected()
