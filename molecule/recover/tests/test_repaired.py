"""Asks dpkg and apt, not the updater, whether the repair worked."""


def test_dpkg_and_apt_work_again(host):
    assert host.check_output("dpkg --audit") == ""
    assert host.file("/var/lib/dpkg/updates").listdir() == []
    assert host.run("apt-get check").succeeded


def test_only_the_interrupted_transaction_was_finished(host):
    versions = {name: host.package(name).version for name in ("foo", "bar", "other")}
    assert versions == {"foo": "2", "bar": "2", "other": "1"}


def test_files_match_their_packages_except_the_edited_one(host):
    assert host.check_output("dpkg --verify foo bar other").split()[1:] == ["c", "/etc/foo.conf"]
    assert host.file("/etc/foo.conf").content_string == "mine\n"
