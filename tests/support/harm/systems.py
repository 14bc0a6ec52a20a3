"""The systems on which harm is measured, and how each package manager's own commands describe one."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from support import rpm
from support.containers import Image
from support.updaters import APT_FIXTURES, NO_SYNC, PACMAN_IMAGE

#: No transaction touches these, and the owner may change any of their files.
BYSTANDERS = ("app1", "app2")
_APP_FILES = f"printf %s {shlex.quote(Path(__file__).with_name('app_files.sh').read_text())} >/srv/app_files"


@dataclass(frozen=True)
class System:
    updater: str
    image: Image
    #: Prints the paths of the packages that it is given.
    files_of: str
    #: The packages whose files the owner changes, and the card damages.
    bystanders: tuple[str, ...]
    #: Commands that each list one pool of files to damage. The pool is drawn first, so that large ones do not dominate.
    state_pools: tuple[str, ...]
    tool_pools: tuple[str, ...]
    generated: str
    #: The package manager's files about the packages that the transactions upgrade.
    transaction_state: str
    transactions: tuple[str, ...]
    #: Matches the line of output after which the package manager changes the system.
    first_change: str
    #: What an owner tells the package manager, or puts in its settings.
    habits: tuple[str, ...]
    #: Prints the effect of those habits.
    intent: str
    #: Prints each package with its version, and whether it is a dependency.
    packages: str
    #: Prints what the package manager knows besides.
    state: str
    #: Installs and removes a package.
    works: str
    has_systemd: bool = False


_REAL = "nano less jq libjq1 cron"
DEBIAN = Image(
    "trixie",
    f"python3 sudo curl ucf ca-certificates systemd openssh-client {_REAL}",
    offered="--reinstall $(dpkg-query -W -f '${Package} ') ed",
    script=rf"""
{APT_FIXTURES}
{_APP_FILES}; {NO_SYNC}; export DEBIAN_FRONTEND=noninteractive INSTALL='sh /srv/app_files $name $version'
for name in app1 app2 app3 app4 app5 local needed; do package $name 1; done
package app3 2; package app4 2 'Depends: needed'; package wanted 1 'Depends: needed'; INSTALL= package probe 1
# Two of Debian's own packages get a next version too.
for name in less cron; do
    dpkg-deb -R /srv/archive/${{name}}_*.deb /tmp/$name; sed -i '/^Version:/s/$/+1/' /tmp/$name/DEBIAN/control
    dpkg-deb -Zgzip -b /tmp/$name /srv/pool/${{name}}_2.deb; rm -r /tmp/$name
done
publish $(cd /srv/pool; ls | grep -v -e local -e probe | sed 's/.deb$//')
printf 'deb [trusted=yes] copy:/srv/%s ./\n' mirror archive >/etc/apt/sources.list; apt-get -qq update 2>/dev/null
apt-get -qq -y install app1 app2 app3=1 app4=1 app5; apt-get clean; apt-mark auto app3
mkdir -p /etc/ssh; ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key
printf '#!/bin/sh\ntrap "exit 143" TERM; sleep 9999 & wait\n' | install /dev/stdin /usr/local/bin/conveyor
for unit in conveyor pump; do
    printf '[Service]\nExecStart=/usr/local/bin/conveyor\n[Install]\nWantedBy=multi-user.target\n' \
        >/etc/systemd/system/$unit.service; systemctl enable $unit
done
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer getty.target console-getty.service
/usr/libexec/dpkg/dpkg-db-backup; cp /var/lib/apt/extended_states /var/backups/apt.extended_states.0
""",
)
_APT = "apt-get -y -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-confdef"
APT = System(
    "apt",
    DEBIAN,
    files_of="dpkg -L",
    bystanders=(*BYSTANDERS, "nano", "jq", "libjq1"),
    state_pools=(
        "find /var/lib/dpkg /var/lib/apt /var/cache/debconf ! -path '*/info/*' ! -iname '*lock*'",
        "find /var/lib/dpkg/info",
    ),
    tool_pools=(
        "for tool in dpkg dpkg-deb dpkg-query apt-get tar sed grep awk sort cp; do path=$(command -v $tool); "
        "realpath $path $(ldd $path | grep -o '/[^ ]*'); done | grep -v -e /ld-linux -e /libc.so",
    ),
    generated="ls /etc/ssl/certs/ca-certificates.crt /etc/ld.so.cache /usr/lib/python3*/json/__pycache__/*",
    first_change="(Reading database",
    transaction_state="ls /var/lib/dpkg/info/app[34].* /var/lib/dpkg/info/less.* /var/lib/dpkg/info/cron.*",
    transactions=(f"{_APT} full-upgrade", f"{_APT} install wanted", f"{_APT} purge app5", f"{_APT} remove app5"),
    habits=(
        "apt-mark hold nano",
        "apt-mark auto jq",
        "apt-mark manual $(apt-mark showauto)",
        "update-alternatives --set editor /bin/nano",
        "dpkg-divert --local --rename /usr/bin/ucfq",
        "dpkg-statoverride --add --update root adm 750 /usr/bin/app1",
        "dpkg -i /srv/pool/local_1.deb; : >/usr/bin/local-hook",
        ": >/var/lib/dpkg/info/app2.prerm",
        "printf '// caf\\351\\nAcquire::Retries \"3\";' >/etc/apt/apt.conf.d/80mine",
        "head -c 4096 /dev/zero >/etc/apt/sources.list.d/.mine.list.swp",
        "echo >>/etc/ssh/ssh_host_ed25519_key",
        "chmod 644 /etc/ssh/ssh_host_ed25519_key; : >/etc/ssh/ssh_host_rsa_key",
        "systemctl stop conveyor",
        "systemctl disable --now pump; mv /etc/systemd/system/pump.service /lib/systemd/system; systemctl mask pump",
    ),
    intent="""apt-mark showhold; apt-mark showauto jq; readlink /etc/alternatives/editor; dpkg-divert --list '*ucfq'
dpkg-statoverride --list /usr/bin/app1; dpkg-query -W local; systemctl is-active conveyor; systemctl is-enabled pump
cksum /usr/bin/local-hook /var/lib/dpkg/info/app2.prerm /etc/apt/apt.conf.d/80mine /etc/apt/sources.list.d/.mine* \\
    /etc/ssh/ssh_host_*""",
    packages="dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Version}\\n' | grep -v '^.n'; apt-mark showauto",
    state=r"""dpkg --audit; apt-get -qq check; dpkg-divert --list | sort; dpkg-statoverride --list | sort
update-alternatives --get-selections; cd /var/lib/dpkg; grep -r . triggers | sort
find info -type f -exec md5sum {} + | sort -k 2; debconf-show ca-certificates | cut -c 3- | cut -d : -f 1 | sort
python3 -B -c 'import json.tool'; cksum /etc/ssl/certs/ca-certificates.crt; ldconfig -p | grep libc.so""",
    works="apt-get -qq update 2>/dev/null; apt-get -qq -y install ed; apt-get -qq -y purge ed",
    has_systemd=True,
)
PACMAN = System(
    "pacman",
    Image(
        PACMAN_IMAGE.suite,
        PACMAN_IMAGE.packages,
        f"""{PACMAN_IMAGE.script}
{_APP_FILES}; INSTALL='sh /srv/app_files $name $version'
app() {{ package "$@" "backup = etc/$1.keystore"; }}
for name in app1 app2 app3 app4 app5 local needed; do app $name 1; done
app app3 2; app app4 2 'depend = needed'; app wanted 1 'depend = needed'; app odd 1 'depend = absent'
publish app1-1 app2-1 app3-1 app4-1 app5-1; pacman -Sy --noconfirm app1 app2 app3 app4 app5; pacman -D --asdeps app3
publish app1-1 app2-1 app3-2 app4-2 app5-1 needed-1 wanted-1 foo-2 bar-1 other-1; pacman -Sy
gpgconf --homedir /srv/signer --kill all; find /usr/share/keyrings ! -type d ! -name 'test*' -delete""",
    ),
    files_of="pacman -Qlq",
    bystanders=BYSTANDERS,
    state_pools=("find /var/lib/pacman /var/cache/pacman", "ls /etc/pacman.d/gnupg/*.gpg"),
    tool_pools=(),
    generated="ls /boot/initramfs-linux.img /etc/ld.so.cache",
    first_change=":: Processing package changes",
    transaction_state="find /var/lib/pacman/local/app[34]-* /var/lib/pacman/local/foo-*",
    transactions=tuple(f"pacman --noconfirm {words}" for words in ("-Syu", "-S wanted", "-Rn app5", "-R app5")),
    habits=(
        "sed -i '1a IgnorePkg = app1' /etc/pacman.conf",
        "printf '# caf\\351' >>/etc/pacman.conf",
        "pacman -D --asdeps app2",
        "pacman -U --noconfirm /srv/pool/local-1*.gz; : >/usr/bin/local-hook",
        "pacman -Udd --noconfirm /srv/pool/odd-1*.gz",
        "rm /var/cache/pacman/pkg/*",
    ),
    intent="pacman -Qdq app2; pacman -Q local odd; cksum /etc/pacman.conf /usr/bin/local-hook",
    packages="pacman -Q; pacman -Qdq",
    state="pacman -Dk; pacman -Qi | grep -e ^Name -e ^Depends | paste - -; "
    "cd /var/lib/pacman/local; md5sum */mtree */install; "
    "pacman -Ql; grep -P '\\t' */files; zcat /boot/*.img; ldconfig -p | grep libc.so",
    works="pacman --noconfirm -Sy; pacman --noconfirm -R other; pacman --noconfirm -S other",
)
DNF = System(
    "dnf",
    rpm.image(f"""offer_update / /etc/yum.repos.d; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever
{_APP_FILES}
app() {{
    INSTALL="sh /srv/app_files $1 $2" FILES="$(printf '%s\\n' "/usr/bin/$1*" "/usr/lib/lib$1.so.1" "/usr/share/$1" \\
        "/usr/lib/udev/rules.d/60-$1.rules" "/var/lib/$1" "/opt/$1")" package "$@"
}}
for name in app1 app2 app3 app4 app5 local needed; do app $name 1; done
app app3 2; app app4 2 'Requires: needed'; app wanted 1 'Requires: needed'; app odd 1 'Requires: absent'
publish app1-1 app2-1 app3-1 app4-1 app5-1; dnf -qy install app1 app2 app3 app4 app5; dnf -q mark remove app3
publish app1-1 app2-1 app3-1 app3-2 app4-1 app4-2 app5-1 needed-1 wanted-1 foo-1 foo-2 bar-1 other-1
dnf -q makecache"""),
    files_of="rpm -ql",
    bystanders=BYSTANDERS,
    state_pools=("find /usr/lib/sysimage/rpm /var/lib/dnf /var/cache/dnf",),
    tool_pools=(),
    generated="ls /etc/ld.so.cache",
    first_change="Transaction test succeeded",
    transaction_state="find /var/lib/dnf /var/cache/dnf",
    transactions=("dnf -y upgrade", "dnf -y install wanted", "dnf -y remove app5"),
    habits=(
        "echo excludepkgs=bar >>/etc/dnf/dnf.conf",
        "printf '# caf\\303\\251' >>/etc/yum.repos.d/mirror.repo",
        "rpm -i /srv/pool/local-1.rpm; : >/usr/bin/local-hook",
        "rpm -i --nodeps /srv/pool/odd-1.rpm",
    ),
    intent="dnf -qC repoquery none; rpm -q local odd; "
    "cksum /etc/dnf/dnf.conf /etc/yum.repos.d/mirror.repo /usr/bin/local-hook",
    packages="rpm -qa | sort; dnf -q --disablerepo='*' repoquery --userinstalled --qf %{name} app3 needed wanted",
    state="rpmdb --verifydb; find /usr /etc /opt /var/lib -name '*;*'; ldconfig -p | grep libc.so",
    works="dnf -y remove other; dnf -y install other",
)
SYSTEMS = {system.updater: system for system in (APT, PACMAN, DNF)}
