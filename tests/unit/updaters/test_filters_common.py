"""The filters that all updaters share."""

import pytest
from unit.updaters.filters import Case

SHA256, SHA1, MD5 = "5e" * 32, "a1" * 20, "d4" * 16
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIFazCCA1OgAwIBAgIRAIIQz7DSQONZ\n-----END CERTIFICATE-----\n"
FSTAB = """
    # <file system> <mount point> <type> <options> <dump> <pass>
    proc                  /proc           proc    defaults                   0  0
    PARTUUID=4e639091-01  /boot/firmware  vfat    defaults                   0  2
    PARTUUID=4e639091-02  /               ext4    noatime,errors=remount-ro  0  1
    """
BASELINE = """\
pending libc6:arm64 2.41-11 2.41-12
pending libnew1:arm64 - 1.0-1
pending libold1:arm64 0.9-1 -
package bash:arm64 5.2.37-2
package libc6:arm64 2.41-11
package libold1:arm64 0.9-1
service ssh.service
"""
RPM_FILES = f"""
    bash-5.2.26-3.fc40.aarch64 other {SHA256} /usr/bin/bash
    bash-5.2.26-3.fc40.aarch64 other - /usr/bin/sh
    setup-2.14.5-2.fc40.noarch config {MD5} /etc/profile
    firmware-20240909-1.fc40.noarch other {SHA1} /usr/lib/firmware/Raspberry Pi.txt
    """
RPM_INSTALLED = """
    11 glibc-2.39-2.fc40.x86_64 glibc x86_64 glibc libc.so.6()(64bit)
    12 glibc-2.39-2.fc40.i686 glibc i686 glibc libc.so.6
    13 kernel-core-6.8.5-301.fc40.x86_64 kernel-core x86_64 installonlypkg(kernel) kernel-core
    14 agent-1-1.noarch agent noarch agent
    15 kernel-core-6.9.4-200.fc40.x86_64 kernel-core x86_64 installonlypkg(kernel) kernel-core
    16 glibc-2.39-6.fc40.x86_64 glibc x86_64 glibc libc.so.6()(64bit)
    17 agent-2-1.x86_64 agent x86_64 agent
    18 gpg-pubkey-a15b79cc-63d04c2c gpg-pubkey (none) gpg(a15b79cc)
    19 gpg-pubkey-18b8e74c-62f2920f gpg-pubkey (none) gpg(18b8e74c)
    """
RPM_QUERY = f"""
    @ bash-5.2.26-3.fc40.aarch64 bash
    0 0 4294967295 33261 -{SHA256} /usr/bin/bash
    0 0 4294967295 41471 - /usr/bin/sh
    0 17 4294967295 33188 -{SHA256} /etc/skel/.bashrc
    0 0 4294967295 16877 - /usr/share/doc/bash
    2 2 4294967295 33188 -{SHA256} /usr/share/doc/bash/FAQ
    @ setup-2.14.5-2.fc40.noarch setup
    0 17 4294967260 33188 -{SHA256} /etc/passwd
    0 81 4294967295 33188 - /etc/fstab
    0 9 4294967295 33188 -{SHA256} /etc/motd
    0 0 4294967295 33188 -{SHA256} /usr/share/setup/a b
    @ agent-1-1.noarch agent
    0 0 4294967295 33261 -{MD5} /usr/bin/agent
    @ agent-2-1.noarch agent
    0 0 4294967295 33261 -{SHA256} /usr/bin/agent
    """
RPM_TABLES = {"superseded": "agent-1-1.noarch\n"}
# A 64-bit header whose 30 sections of 64 bytes start at 1000.
ELF_HEADER = "127 69 76 70 2 1" + " 0" * 34 + " 232 3" + " 0" * 16 + " 64 0 30 0 29 0\n"
SERVICES = """
    Id=crashing.service
    SubState=auto-restart
    Result=exit-code
    NRestarts=0

    Id=periodic.service
    SubState=auto-restart
    Result=success
    NRestarts=70

    Id=young.service
    SubState=running
    Result=success
    NRestarts=4
    ExecMainStartTimestampMonotonic=995000000

    Id=settled.service
    SubState=running
    Result=success
    NRestarts=4
    ExecMainStartTimestampMonotonic=900000000
    """
DMESG = """
    [    0.000000] Booting Linux on physical CPU 0x0000000000 [0x410fd083]
    [    3.104551] FAT-fs (mmcblk0p1): Volume was not properly unmounted. Some data may be corrupt.
    [   12.500113] I/O error, dev mmcblk0, sector 532480 op 0x0:(READ)
    [   13.000871] I/O error, dev loop0, sector 0 op 0x0:(READ)
    [12345.678901] Internal error: Oops: 0000000096000005 [#1] PREEMPT SMP
    """
EXT4_ERROR = "EXT4-fs error (device mmcblk0p2): ext4_lookup:1855: inode #2: comm ls: deleted inode referenced: 14"

CASES = [
    Case("__ends_before_its_sections 2920", "whole", input=ELF_HEADER, status=1),
    Case("__ends_before_its_sections 2919", "one byte short", input=ELF_HEADER),
    Case("__ends_before_its_sections 20", "within the header", input="127 69 76 70 2 1 1 0\n"),
    Case("__ends_before_its_sections 900", "stripped of its sections", input="127 69 76 70 1 1" + " 0" * 58, status=1),
    Case(
        "__with_roles interrupted",
        "a path's first line counts",
        files={"interrupted": "outgoing 0 5 /usr/a b\ninstalled 1 2 /usr/a b\n"},
        input="other /usr/a b\nconfig /etc/a\n",
        output="other outgoing 0 5 /usr/a b\nconfig none 0 0 /etc/a\n",
    ),
    Case(
        "__beyond_limits now 100 9",
        "the current folder counts for nothing",
        input="900\tnow\n60\tb\n60\tc d\n1\te\n",
        output="c d\ne\n",
    ),
    Case("__beyond_limits now 100 3", "too many", input="1\tnow\n1\tb\n1\tc\n1\td\n", output="d\n"),
    Case(
        "__in_restart_loop 1000 none",
        "a failure, and not an end with success",
        files={"none": ""},
        input=SERVICES,
        output="waiting crashing.service\nyoung young.service\n",
    ),
    Case(
        "__in_restart_loop 0 earlier",
        "started again while it was watched",
        files={"earlier": SERVICES.replace("NRestarts=4", "NRestarts=3", 1)},
        input=SERVICES,
        output="waiting crashing.service\nagain young.service\n",
    ),
    Case(
        "__unlike_known_metadata known",
        "gone or with no known sum, at a known version",
        files={"known": "1 10 a.list\n1 11 a.list\n1 12 a.prerm\n1 13 a.postinst\n1 14 b.list\n- 3 c-1-1/desc\n"},
        input="metadata 1 11 a.list\nmetadata 1 99 a.postinst\nmetadata 2 99 b.list\nmetadata - 2 c-1-1/desc\n",
        output="a.postinst\na.prerm\nc-1-1/desc\n",
        any_order=True,
    ),
    Case(
        "__without_stray_evidence",
        "that of a known finding",
        input="evidence baseline /a\nfinding file_empty /b c\nevidence baseline /b c\nevidence baseline /d\nexamined\n",
        output="finding file_empty /b c\nevidence baseline /b c\nexamined\n",
    ),
    Case(
        "__paths_in_entry",
        "several files on a line, and none with a variable",
        input="""
        title Fedora Linux (6.8.5-301.fc40.aarch64) 40
        version 6.8.5-301.fc40.aarch64
        linux /vmlinuz-6.8.5
        initrd /ucode.img /initramfs-6.8.5.img $tuned_initrd
        devicetree /dtb-$release/board.dtb
        options root=UUID=6f1c ro /quiet
        #efi /old.efi
        """,
        output="/vmlinuz-6.8.5\n/ucode.img\n/initramfs-6.8.5.img\n",
    ),
    Case(
        "__files_without_last_newline whole cut empty absent 'cut too' zeroed",
        "only those that end in mid-line",
        files={"whole": "/usr/bin\n", "cut": "/usr/b", "empty": "", "cut too": "/.\n/u", "zeroed": "/.\n\0\0"},
        output="cut\ncut too\nzeroed\n",
    ),
    Case("__files_without_last_newline cut", "a single file", files={"cut": "/usr/b"}, output="cut\n"),
    Case(
        "__unlike_originals",
        "any original will do, and a file with none must only not be empty",
        input="""
        original 1111 56108 /usr/lib/linux-image-6.6.51/broadcom/bcm2711-rpi-4-b.dtb
        original 2222 56249 /usr/lib/linux-image-6.12.1/broadcom/bcm2711-rpi-4-b.dtb
        original 3333 2298048 /usr/lib/raspi-firmware/start4.elf
        copy 1111 56108 /boot/firmware/bcm2711-rpi-4-b.dtb
        copy 4444 2298048 /boot/firmware/start4.elf
        copy 5555 900 /boot/firmware/overlays/own.dtbo
        copy 4294967295 0 /boot/firmware/overlays/my hat.dtbo
        """,
        output="/boot/firmware/start4.elf\n/boot/firmware/overlays/my hat.dtbo\n",
    ),
    Case("__is_whole_bundle pem", "whole", files={"pem": f"# ISRG Root X1\n{CERTIFICATE * 2}"}),
    Case("__is_whole_bundle pem", "cut in a certificate", files={"pem": CERTIFICATE + CERTIFICATE[:40]}, status=1),
    Case("__is_whole_bundle pem", "cut in the last line", files={"pem": CERTIFICATE[:-4]}, status=1),
    Case("__is_whole_bundle pem", "no certificate", files={"pem": "# ISRG Root X1\n"}, status=1),
    Case(
        "__finding_codes",
        "a wrong clock counts beside damage",
        input="""
        note clock_behind by 90 minutes
        finding file_empty /usr/bin/curl
        note file_changed /etc/issue
        finding dpkg_interrupted dpkg was interrupted
        versions mixed
        """,
        output=" file_empty  dpkg_interrupted  clock_behind ",
    ),
    Case("__finding_codes", "a wrong clock alone does not", input="note clock_behind by 90 minutes\nversions new\n"),
    Case(
        "__root_type",
        "the last mount hides the first",
        input="""
        ext4 ro,relatime /dev/mmcblk0p2 /
        overlay rw,lowerdir=/media/root-ro overlayroot /
        vfat rw,relatime /dev/mmcblk0p1 /boot/firmware
        """,
        output="overlay\n",
    ),
    Case("__root_type", "no root, as in a chroot", input="proc rw,nosuid proc /proc\n", output="\n"),
    Case(
        "__unplanned_read_only fstab",
        "only the system's mounts",
        files={"fstab": FSTAB},
        input="""
        ext4 rw,noatime,emergency_ro /dev/mmcblk0p2 /
        vfat ro,relatime,errors=remount-ro /dev/mmcblk0p1 /boot/firmware
        squashfs ro,nodev /dev/loop0 /snap/core22/1
        """,
        output="finding read_only /\nfinding boot_read_only /boot/firmware\n",
        any_order=True,
    ),
    Case(
        "__unplanned_read_only fstab",
        "remount-ro is not read-only",
        files={"fstab": FSTAB},
        input="ext4 rw,noatime,errors=remount-ro /dev/mmcblk0p2 /\n",
    ),
    Case(
        "__unplanned_read_only fstab",
        "a mount that fstab lacks is like the root",
        files={"fstab": "UUID=1 / btrfs ro=vfs 0 0\nUUID=1 /var btrfs subvol=/@/var 0 0\n#UUID=2 /boot ext4 ro 0 0\n"},
        input="""
        btrfs ro,relatime,subvol=/@/.snapshots/1/snapshot /dev/vda3 /
        btrfs ro,relatime,subvol=/@/.snapshots/2/snapshot /dev/vda3 /usr
        btrfs ro,relatime,subvol=/@/var /dev/vda3 /var
        ext4 ro,relatime /dev/vda2 /boot
        """,
        output="finding read_only /var\nfinding read_only /boot\n",
        any_order=True,
    ),
    Case("__unplanned_read_only absent", "no fstab", input="ext4 ro /dev/vda1 /\n", output="finding read_only /\n"),
    Case(
        "__unmounted_devices fstab mounts",
        "only devices that the boot waits for",
        files={
            "fstab": """
            PARTUUID=4e639091-02 / ext4 defaults 0 1
            /dev/sda1 /srv/ ext4 defaults 0 2
            LABEL="data" /data ext4 defaults 0 2
            UUID=77aa /backup ext4 defaults,nofail 0 2
            /dev/sdc1 /media/usb vfat noauto 0 0
            /dev/sdd1 /media/card vfat x-systemd.automount 0 0
            #/dev/sde1 /old ext4 defaults 0 2
            /dev/sda2 none swap sw 0 0
            nas:/export /nas nfs defaults 0 0
            """,
            "mounts": "/dev/mmcblk0p2 / ext4 rw,noatime 0 0\n/dev/sda1 /srv ext4 rw,relatime 0 0\n",
        },
        output="LABEL=data /data\n",
    ),
    Case("__unmounted_devices absent mounts", "no fstab", files={"mounts": "/dev/vda1 / ext4 rw 0 0\n"}),
    Case(
        "__kernel_complaints ''",
        "a crash is a note, and a loop device no storage",
        input=DMESG,
        output="""
        note boot_dirty FAT-fs (mmcblk0p1): Volume was not properly unmounted. Some data may be corrupt.
        finding kernel_error I/O error, dev mmcblk0, sector 532480 op 0x0:(READ)
        note kernel_error Internal error: Oops: 0000000096000005 [#1] PREEMPT SMP
        """,
    ),
    Case(
        "__kernel_complaints finding",
        "a crash can be a finding",
        input="[    9.100000] kernel BUG at mm/slub.c:553!\n",
        output="finding kernel_error kernel BUG at mm/slub.c:553!\n",
    ),
    Case(
        "__kernel_complaints ''",
        "ten at most",
        input=f"[    5.000000] {EXT4_ERROR}\n" * 11,
        output=f"finding kernel_error {EXT4_ERROR}\n" * 10,
    ),
    Case(
        "__error_or_last_words",
        "the first error",
        input="""
        Reading package lists...
        E: Unable to parse package file /var/lib/dpkg/status (1)
        E: The package lists or status file could not be parsed or opened.
        """,
        output="E: Unable to parse package file /var/lib/dpkg/status (1)\n",
    ),
    Case(
        "__error_or_last_words",
        "a heading and its next line",
        input="""
        dpkg: unrecoverable fatal error, aborting:
         files list file for package 'bash' is missing final newline
        Processing was halted.
        """,
        output="""
        dpkg: unrecoverable fatal error, aborting: files list file for package 'bash' is missing final newline
        """,
    ),
    Case(
        "__error_or_last_words", "no error", input="Loading...\nSegmentation fault\n\n", output="Segmentation fault\n"
    ),
    Case("__error_or_last_words", "a long line", input="?" * 400, output="?" * 300 + "\n"),
    Case("__error_or_last_words", "silence", output="\n"),
    Case(
        "__changes_since_baseline baseline",
        "old",
        files={"baseline": BASELINE},
        input="bash:arm64 5.2.37-2\nlibc6:arm64 2.41-11\nlibold1:arm64 0.9-1\n",
        output="versions old\n",
    ),
    Case(
        "__changes_since_baseline baseline",
        "new, and a planned removal is no loss",
        files={"baseline": BASELINE},
        input="bash:arm64 5.2.37-2\nlibc6:arm64 2.41-12\nlibnew1:arm64 1.0-1\n",
        output="versions new\n",
    ),
    Case(
        "__changes_since_baseline baseline",
        "mixed, with a lost package",
        files={"baseline": BASELINE},
        input="libc6:arm64 2.41-12\nlibold1:arm64 0.9-1\n",
        output="finding package_missing bash:arm64\nversions mixed\n",
    ),
    Case(
        "__unseen_lines known",
        "neither known nor repeated",
        files={"known": "finding file_changed /etc/issue\n"},
        input="""
        finding file_empty /usr/bin/curl
        finding file_changed /etc/issue
        finding file_changed /etc/issue.net
        finding file_empty /usr/bin/curl
        """,
        output="finding file_empty /usr/bin/curl\nfinding file_changed /etc/issue.net\n",
    ),
    Case("__unseen_lines known", "nothing known", files={"known": ""}, input="versions new\n", output="versions new\n"),
    Case(
        "__rpm_repositories_have_setting '^(pkg_)?gpgcheck=' fedora.repo absent.repo -",
        "only the enabled ones",
        files={
            "fedora.repo": """
        [fedora]
        name=Fedora $releasever - $basearch
        enabled=1
        repo_gpgcheck=0
        gpgcheck=1

        [fedora-source]
        gpgcheck=0
        enabled = False
        """
        },
        input="[own]\r\npkg_gpgcheck = Off \r\n",
        output="gpgcheck=1\npkg_gpgcheck=Off\n",
    ),
    Case(
        "__rpm_duplicates ''",
        "not kernels, keys or another architecture's copy",
        input=RPM_INSTALLED,
        output="agent-1-1.noarch\nglibc-2.39-2.fc40.x86_64\n",
    ),
    Case(
        "__rpm_duplicates 'other, agent'",
        "names that may be there twice",
        input=RPM_INSTALLED,
        output="glibc-2.39-2.fc40.x86_64\n",
    ),
    Case(
        "__rpm_duplicates ''",
        "two records of one kernel",
        input="""
        13 kernel-6.8.5-301.fc40.x86_64 kernel x86_64 kernel
        14 kernel-6.8.5-301.fc40.x86_64 kernel x86_64 kernel
        """,
        output="kernel-6.8.5-301.fc40.x86_64\n",
    ),
    Case(
        "__rpm_unsatisfied",
        "each problem with its package",
        input="""
        Unsatisfied dependencies for agent-2-1.noarch:
        \tlibs = 2-1 is needed by (installed) agent-2-1.noarch
        \tlegacy conflicts with (installed) agent-2-1.noarch
        Unsatisfied dependencies for tools-2-1.noarch:
        \tutils < 2 is obsoleted by (installed) tools-2-1.noarch
        """,
        output="""
        agent-2-1.noarch: libs = 2-1 is needed by (installed) agent-2-1.noarch
        agent-2-1.noarch: legacy conflicts with (installed) agent-2-1.noarch
        tools-2-1.noarch: utils < 2 is obsoleted by (installed) tools-2-1.noarch
        """,
    ),
    Case("__rpm_unsatisfied", "other lines", input="missing     /usr/bin/agent\n"),
    Case("__rpm_last_installed", "no signing key", input=RPM_INSTALLED, output="agent\n"),
    Case(
        "__rpm_files_to_check . superseded",
        "no folder, ghost, optional, left-out or superseded file",
        files=RPM_TABLES,
        input=RPM_QUERY,
        output=f"""
        bash-5.2.26-3.fc40.aarch64 other {SHA256} /usr/bin/bash
        bash-5.2.26-3.fc40.aarch64 other - /usr/bin/sh
        bash-5.2.26-3.fc40.aarch64 config {SHA256} /etc/skel/.bashrc
        setup-2.14.5-2.fc40.noarch config - /etc/passwd
        setup-2.14.5-2.fc40.noarch other {SHA256} /usr/share/setup/a b
        agent-2-1.noarch other {SHA256} /usr/bin/agent
        """,
    ),
    Case(
        "__rpm_files_to_check '^/(etc|var)/' superseded",
        "a pattern, and empty tables",
        files=dict.fromkeys(RPM_TABLES, ""),
        input=RPM_QUERY,
        output=f"""
        bash-5.2.26-3.fc40.aarch64 config {SHA256} /etc/skel/.bashrc
        setup-2.14.5-2.fc40.noarch config - /etc/passwd
        """,
    ),
    Case(
        "__rpm_split_digests sums.",
        "a file for each algorithm",
        input=RPM_FILES,
        output="/usr/bin/sh\n",
        written={
            "sums.sha256": f"{SHA256}  ./usr/bin/bash\n",
            "sums.md5": f"{MD5}  ./etc/profile\n",
            "sums.sha1": f"{SHA1}  ./usr/lib/firmware/Raspberry Pi.txt\n",
        },
    ),
    Case(
        "__rpm_lines_for_paths files",
        "whole paths only",
        files={"files": RPM_FILES},
        input="/usr/bin/sh\n/usr/bin\n",
        output="bash-5.2.26-3.fc40.aarch64 other - /usr/bin/sh\n",
    ),
    Case("__rpm_lines_for_paths files", "no paths", files={"files": RPM_FILES}),
    Case(
        "__lines_without_proof stamps proofs claims /mnt",
        "a file counts as proven only with the same stamp and the same words",
        files={
            "stamps": "1:5:9.1 /mnt/same file\n2:5:9.9 /mnt/touched\n3:5:9.1 /mnt/other sum\nnever /mnt/fat\n",
            "proofs": "1:5:9.1 a /same file\n2:5:9.1 a /touched\n3:5:9.1 a /other sum\n4:5:9.1 a /gone\n- a /absent\n",
        },
        input="a /same file\na /touched\nb /other sum\na /gone\na /absent\na /fat\n",
        output="a /touched\nb /other sum\na /gone\na /fat\n",
        written={"claims": "1:5:9.1 a /same file\n2:5:9.9 a /touched\n3:5:9.1 b /other sum\n- a /gone\n- a /absent\n"},
    ),
    Case(
        "__without_pending_packages baseline",
        "apt's names, with and without an architecture",
        files={"baseline": "pending a:all 1 2\npending b:arm64 1 -\npackage c:all 1\n"},
        input="1 a /a\n2 b:arm64 /b\n3 c /c\n4 a-b-c /d\n",
        output="3 c /c\n4 a-b-c /d\n",
    ),
    Case(
        "__without_pending_packages baseline",
        "pacman's entries and rpm's NEVRAs",
        files={"baseline": "pending a-b 1:1-1 1:2-1\npending py3.13 1-1 2-1\n"},
        input="1 a-b-1:1-1 sum /a\n2 py3.13-2:1-1.fc42.noarch other sum /b\n3 a-b-c-1-1 sum /c\n",
        output="3 a-b-c-1-1 sum /c\n",
    ),
    Case(
        "__sound_claims named",
        "notes count too",
        files={"named": "finding file_empty /a b\nnote file_changed /c\n"},
        input="1 x /a b\n2 x /a\n3 x /c\n",
        output="2 x /a\n",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("common", tmp_path) == case.expected()
