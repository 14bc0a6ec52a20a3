"""The papers' views and curves are drawn when there is data for them, and only then."""

import html
import re

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.suites import read_suite
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report import serverkernel
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.page.algorithms import family_of, security_level
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.readers.inputs import read_inputs
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.report import write_report
from support.records import measurement, saved


def measured(label, suite, select, value=lambda _: 5, is_emulated=lambda _: False):
    return [
        measurement(
            label,
            metric.name,
            value(metric.name),
            **{name: getattr(metric, name) for name in ("category", "unit", "better", "algorithm")},
            engine=job.engine,
            conditions={"emulated": is_emulated(metric.name)},
        )
        for job in read_suite(suite, {f"{suite}_select": select}).jobs
        for metric in job.metrics
    ]


def chart_titles(folder, records):
    write_report(read_inputs([saved(folder / "run/records.jsonl", records)]), folder / "out")
    return html.unescape(
        "\n".join(re.findall('aria-label="([^"]*)" viewBox', (folder / "out/report.html").read_text()))
    )


def test_all_48_signatures_and_32_key_exchanges_of_the_paper_can_be_selected():
    def algorithms(category):
        names = {job.metrics[0].algorithm for job in read_suite("pqc", {"pqc_select": category}).jobs}
        return {name for name in names if not name.startswith("SLH-DSA")}

    signatures, kems = algorithms("signature"), algorithms("kem")
    assert (len(signatures), len(kems)) == (48, 32)
    without_level = {family_of(name) for name in signatures | kems if not security_level(name)}
    assert without_level == {"RSA", "ECDH", "ECDSA", "Ed25519"}


@pytest.mark.parametrize(
    ("name", "family", "level"),
    [
        ("ML-DSA-44", "ML-DSA", 2),
        ("MAYO-2", "MAYO", 1),
        ("SPHINCS+-SHA2-192f-simple", "SPHINCS+", 3),
        ("cross-rsdpg-256-small", "cross-rsdpg", 5),
        ("Falcon-padded-512", "Falcon-padded", 1),
        ("Classic-McEliece-6688128f", "Classic-McEliece", 5),
        ("ECDH-P-256", "ECDH", None),
    ],
)
def test_a_name_gives_its_family_and_level(name, family, level):
    assert (family_of(name), security_level(name)) == (family, level)


def test_each_post_quantum_view_is_drawn_and_an_emulated_system_is_no_platform_to_compare(tmp_path):
    records = [it for label in ("pc", "pi") for it in measured(label, "pqc", "Falcon,MAYO")]
    titles = chart_titles(tmp_path, records + measured("lab", "pqc", "Falcon", is_emulated=lambda _: True))
    for view in ("by NIST security level", "times, by family", "sizes, by family", "to verify, by the message's size"):
        assert view in titles
    assert re.findall("the time on (.*), divided by that on (.*)\\.", titles) == [("pi", "pc")]


def test_one_algorithm_on_one_system_gets_no_view_that_would_compare(tmp_path):
    assert not re.search("level|family|message|divided", chart_titles(tmp_path, measured("pi", "pqc", "sntrup761")))


def test_emulated_runtimes_have_curves_of_their_own(tmp_path):
    records = measured("pi", "runtimes", "start,md5", is_emulated=lambda name: name.startswith(("linux", "uni")))
    assert chart_titles(tmp_path, records).splitlines() == [
        "pi: the mean wait for a first reply.",
        "pi, emulated: the mean wait for a first reply.",
    ]


def test_the_serverkernels_ratios_are_geometric_means_beside_the_papers():
    slower = {"linux_vm UDP echo time for 1": 5 * 32, "linux_vm UDP echo time for 100000": 5 * 2}
    records = measured("pi", "runtimes", "serverkernel", value=lambda name: slower.get(name, 5))
    assert list(serverkernel.ratio_rows(records)) == [
        ("MD5 CPU time", "1.00", "1.00", "1.5"),
        ("MD5 outside time", "1.00", "1.00", "2.5"),
        ("UDP echo time", "2.00", "2.00", "8.5"),
    ]
