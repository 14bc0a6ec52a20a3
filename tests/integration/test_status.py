"""A hardened device's status, with the real promtool and node_exporter. `heal boot` stands for a boot."""

import csv
import json

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._harden.files import version
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import writing
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import HARDEN_FOLDER
from support.containers import Container, Image
from support.playbooks import CHECKOUT, play
from support.provision import GONE, NO_SYSTEMD, UNCHANGED, apply, needs_podman, ssh_host_of
from support.recovery import HARDEN_FILES
from support.rollouts import last_run, last_words
from support.updaters import APT_FIXTURES, APT_QUICK

pytestmark = needs_podman
IMAGE = Image("trixie", "promtool prometheus-node-exporter curl", APT_QUICK.script)
PROGRAMS, STORE = "/usr/local/lib/edgelab-harden", HARDEN_FOLDER
METRICS = "/var/lib/prometheus/node-exporter/edgelab.prom"
NOTIFY = "test -e /network && cat >>/heard # s3cret"
CUT = f"{APT_FIXTURES}\ncut_in foo-preinst apt-get -y upgrade; sh {PROGRAMS}/heal boot"
# One turn of its loop.
WATCH = f"""mkdir -p /once; ln -sf /bin/false /once/sleep; PATH=/once:$PATH sh {PROGRAMS}/watch run || :"""
ALERT_TEST = """
rule_files: [/alerts.yml]
tests:
  - interval: 1m
    input_series: [{series: 'edgelab_self_repair_attempts_used{instance="pi"}', values: 3x80}]
    alert_rule_test:
      - {eval_time: 5m, alertname: DeviceCannotRepairItself}
      - eval_time: 75m
        alertname: DeviceCannotRepairItself
        exp_alerts:
          - exp_labels: {instance: pi, severity: critical}
            exp_annotations: {summary: pi is not sound after its self-repair. Run recover.}
  - interval: 1h
    input_series:
      - {series: 'edgelab_self_repairs{instance="pi"}', values: 1x5 _x72 2x40}
      - {series: 'edgelab_boot_fallbacks{instance="pi"}', values: 0x5 _x72 1x40}
    alert_rule_test:
      - {eval_time: 4h, alertname: DeviceRepairedItself}
      - eval_time: 80h
        alertname: DeviceRepairedItself
        exp_alerts:
          - exp_labels: {instance: pi, severity: info}
            exp_annotations: {summary: pi ran its self-repair in the last day.}
      - eval_time: 80h
        alertname: DeviceFellBackToOldBootFiles
        exp_alerts:
          - exp_labels: {instance: pi, severity: warning}
            exp_annotations: {summary: The new boot files of pi failed their try.}
      - {eval_time: 110h, alertname: DeviceRepairedItself}
"""


@pytest.fixture
def device():
    with Container(IMAGE) as container:
        container.sh(NO_SYSTEMD)
        container.said = apply(container, "harden", "--diff", harden_notify=NOTIFY)
        container.sh(WATCH)
        yield container


def status(device):
    return json.loads(device.sh(f"cat {STORE}/status.json"))


def test_a_self_repair_is_in_the_file_and_the_metrics_and_the_owner_hears_of_it_once(device):
    assert (status(device)["version"], status(device)["self_repairs"]) == (version(HARDEN_FILES), [])
    assert ("s3cret" in device.said, device.sh(f"stat -c %a {STORE}/notify")) == (False, "600")
    device.sh(CUT)
    assert device.pipe(f"sh {PROGRAMS}/status").returncode == 1
    (repair,) = status(device)["self_repairs"]
    assert (repair["sound"], "reinstall" in repair["repairs"], status(device)["under_voltage"]) == (True, True, None)
    device.sh(f"touch /network; {WATCH}; {WATCH}")
    assert json.loads(device.sh("cat /heard")) == status(device)

    scraped = device.sh(f"""promtool check metrics <{METRICS}
        prometheus-node-exporter --web.listen-address=127.0.0.1:9100 >/dev/null 2>&1 &
        curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:9100/metrics""").splitlines()
    assert {"edgelab_self_repairs 1", "node_textfile_scrape_error 0"} <= set(scraped)
    assert not [line for line in scraped if line.startswith("edgelab_under_voltage")]
    rules = writing("/alerts.yml", (CHECKOUT / "examples/alerts.yml").read_text()) + writing("/test.yml", ALERT_TEST)
    assert "SUCCESS" in device.sh(f"{rules}promtool check rules /alerts.yml; promtool test rules /test.yml")

    assert UNCHANGED in apply(device, "harden", harden_notify=NOTIFY)
    assert UNCHANGED in apply(device, "harden")
    apply(device, "harden", harden_notify="")
    device.sh(f"test ! -e {STORE}/notify")
    apply(device, "harden", harden_state="absent")
    assert device.sh(f"ls {METRICS} {STORE} 2>/dev/null || :") == ""


@pytest.mark.parametrize(
    "switch_off",
    [
        "rm /etc/systemd/system/*.wants/edgelab-heal.service",
        "ln -sf /dev/null /etc/systemd/system/edgelab-heal.service",
    ],
    ids=["disabled", "masked"],
)
def test_a_device_whose_self_repair_will_not_start_is_not_hardened(device, switch_off):
    assert status(device)["hardened"]
    device.sh(f"{switch_off}; {WATCH}")
    assert not status(device)["hardened"]


def test_only_a_boot_that_was_not_shut_down_is_unclean(device):
    device.sh(f"{WATCH}; sh {PROGRAMS}/watch stop; {WATCH}")
    assert status(device)["unclean_shutdowns"] == []
    device.sh(f"echo another-boot >{STORE}/running; {WATCH}")
    assert len(status(device)["unclean_shutdowns"]) == 1


def test_the_fleets_status_is_one_table_with_the_worst_first(device, tmp_path):
    log = (
        '\\000\\000half a "line2026-12-01T03:14:15Z sound after 9 s; repairs: reinstall,start a\\\\x2db"<b>.service\\n'
        "2026-12-02T00:00:00Z sound after 2 s; repairs: none\\n"
        "2026-12-03T01:02:03Z the new boot files failed their try, and the old ones run\\n"
    )
    device.sh(f"printf '{log}' >{STORE}/log; printf xxx >{STORE}/attempts; touch /run/reboot-required")
    with Container(APT_QUICK) as plain:
        hosts = {"a-plain": ssh_host_of(plain, tmp_path), "b-hardened": ssh_host_of(device, tmp_path)}
        hosts["c-gone"] = GONE
        said = play(tmp_path, "recover", hosts, "--check").stdout
    print(said)
    with (last_run(tmp_path) / "health.csv").open(newline="") as file:
        gone, hardened, plain = csv.DictReader(file)
    columns = ("hardened", "self_repairs", "boot_fallbacks", "attempts_used", "reboot_pending", "voltage")
    assert [gone[name] for name in columns] == ["unknown"] * 6
    assert [hardened[name] for name in columns] == [version(HARDEN_FILES), "1", "1", "3 of 3", "pending", "unknown"]
    assert [plain[name] for name in columns] == ["no", "", "", "", "no", "unknown"]
    assert "Self-repairs: 2026-12-01 03:14 UTC (reinstall, start ax2dbb.service)" in " ".join(said.split())
    assert last_words(tmp_path, "health")["b-hardened"]["condition"]["boot_fallbacks"] == ["2026-12-03T01:02:03Z"]
