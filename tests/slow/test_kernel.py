"""The role kernel takes a real Debian 12 guest from 6.1 to 6.12."""

from support.images import debian_12, fill_repository
from support.lab import needs_lab
from support.provision import play_tasks, role

pytestmark = needs_lab
LOOK = "uname -r; cat /proc/sys/kernel/random/boot_id; apt-mark showhold"


def look(name):
    return [
        {"raw": LOOK, "register": "seen"},
        {
            "copy": {"content": "{{ seen.stdout }}", "dest": f"{{{{ playbook_dir }}}}/{name}"},
            "delegate_to": "localhost",
        },
    ]


def test_a_guest_goes_from_6_1_to_6_12_and_reboots_once(tmp_path):
    image = debian_12()
    source = fill_repository(tmp_path / "source", image.kernel_6_12)
    tasks = [role("_lab"), *look("before"), role("kernel"), *look("after"), role("kernel"), *look("again")]
    result = play_tasks(tmp_path, {"own": image.host(update_source=source)}, tasks)
    assert result.returncode == 0, result.stdout
    before, after, again = ((tmp_path / name).read_text().split() for name in ("before", "after", "again"))
    assert before[0].startswith("6.1.")
    assert after[0].startswith("6.12.")
    assert any(name.startswith("linux-image-6.12-cloud") for name in after[2:])
    assert again == after
