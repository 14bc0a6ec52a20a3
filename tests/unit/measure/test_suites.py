import hashlib
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure import downloads, phoronix
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.job import NoFigureError, Output
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.suites import read_suite
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.metrics import TESTS
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report import fairness
from support.shared import PHORONIX, needs_phoronix_files

BY_NAME = {test.metric.name: test for test in TESTS}


def metrics(name, **variables):
    return [metric for job in read_suite(name, variables).jobs for metric in job.metrics]


@pytest.mark.parametrize(("profile", "engine", "runnable"), [("thesis", "phoronix", 22), ("quick", "packages", 21)])
def test_each_engine_accounts_for_all_22_metrics(profile, engine, runnable):
    jobs = read_suite("benchmark", {"benchmark_profile": profile, "benchmark_select": "cpu, ram, disk"}).jobs
    assert ({job.engine for job in jobs}, len({job.metrics for job in jobs})) == ({engine}, 22)
    assert sum(not job.skip_reason for job in jobs) == runnable


@pytest.mark.parametrize(
    ("select", "count", "categories"),
    [
        (None, 21, {"ml-kem", "ml-dsa", "tls"}),
        ("ML-KEM-768", 3, {"ml-kem"}),
        (["tls", "ml-dsa-44 sign"], 4, {"tls", "ml-dsa"}),
        ("cross", 18 * 15, {"signature", "message", "size", "memory"}),
        ("falcon", 60, {"signature", "message", "size", "memory"}),
        ("[sntrup761, ECDH]", 28, {"kem", "size", "memory"}),
    ],
)
def test_selection(select, count, categories):
    chosen = metrics("pqc", pqc_select=select)
    assert (len(chosen), {metric.category for metric in chosen}) == (count, categories)


def test_every_need_is_in_every_distros_file_and_every_name_is_unique():
    jobs = read_suite("pqc", {"pqc_select": "all"}).jobs
    jobs += [job for name in ("thesis", "quick") for job in read_suite("benchmark", {"benchmark_profile": name}).jobs]
    needs = {need for job in (*jobs, *read_suite("runtimes", {}).jobs) for need in job.needs}
    for distro in map(_distros.load, _distros.names()):
        assert needs - {"qemu"} | {"qemu_x86_64", "qemu_aarch64"} <= set(distro["tools"])
    everything = metrics("pqc", pqc_select="all")
    assert len({metric[:2] for metric in everything}) == len(everything)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"benchmark_select": "AES256"}, "Did you mean AES-256"),
        ({"benchmark_select": ["memory"]}, r"cpu, ram, disk, boot"),
        ({"benchmark_profile": "fast"}, "thesis, quick"),
        ({"benchmark_engine": "pts"}, "phoronix, packages"),
        ({"benchmark_dir": "/mnt/a b"}, "no spaces"),
        ({"benchmark_dir": "data"}, "absolute"),
    ],
)
def test_bad_input_names_its_fix(variables, message):
    with pytest.raises(InputError, match=message):
        read_suite("benchmark", variables)


def test_a_download_is_kept_only_with_the_right_checksum(tmp_path):
    (good := tmp_path / "good").write_text("source")
    (bad := tmp_path / "bad").write_text("forged")
    sha256, kept = hashlib.sha256(b"source").hexdigest(), tmp_path / "kept"
    with pytest.raises(RigError, match=f"another SHA-256.*save it as {kept}"):
        downloads.fetch(kept, sha256, [bad.as_uri(), (tmp_path / "absent").as_uri()])
    assert set(tmp_path.iterdir()) == {good, bad}
    assert downloads.fetch(kept, sha256, [bad.as_uri(), good.as_uri()]).read_text() == "source"
    assert downloads.fetch(kept, sha256, []) == kept
    with pytest.raises(InputError, match="Remove it"):
        downloads.fetch(bad, sha256, [good.as_uri()])


def judge(name, file, **changes):
    text = Path(file).read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    return phoronix.read(BY_NAME[name], Output(text, {}))


@needs_phoronix_files
def test_phoronix_is_judged_by_its_real_result_files():
    read, failed = PHORONIX / "starsling-fio-seq-read.xml", PHORONIX / "starsling-fio-failed.xml"
    with pytest.raises(NoFigureError, match="no result for these arguments"):
        judge("DiskSeqRead", read)
    figures = judge("DiskSeqRead", read, **{"libaio 1 1m": "io_uring 1 4k"})
    assert (list(figures.samples.values()), figures.version) == ([[1792]], "3.36 (Phoronix 84227e6)")
    with pytest.raises(NoFigureError, match=r"^The test quit with a non-zero exit status$"):
        judge("DiskSeqRead", failed, **{"randread libaio": "read io_uring"})


def test_botans_decryption_is_not_taken_for_its_encryption():
    def result(description, value):
        return (
            f"<Result><Identifier>pts/botan-1.6.0</Identifier><Arguments>KASUMI</Arguments><Scale>MiB/s</Scale>"
            f"<Description>{description}</Description><Data><Entry><Value>{value}</Value>"
            f"<RawString>{value - 1}:{value + 1}</RawString></Entry></Data></Result>"
        )

    text = f"<PhoronixTestSuite>{result('KASUMI - Decrypt', 20)}{result('KASUMI', 30)}</PhoronixTestSuite>"
    assert list(phoronix.read(BY_NAME["KASUMI"], Output(text, {})).samples.values()) == [[29, 31]]


@pytest.mark.parametrize("provider", ["", " [avx2_aes]"])
def test_packaged_botan_may_name_the_code_that_it_chose(provider):
    (job,) = read_suite("benchmark", {"benchmark_engine": "packages", "benchmark_select": "AES-256"}).jobs
    text = "".join(
        f"AES-256{provider} {way} buffer size 1024 bytes: {rate} MiB/sec 0.19 cycles/byte\n"
        for way, rate in (("decrypt", 1.5), ("encrypt", 2.5))
    )
    assert list(job.read(Output(text, {})).samples.values()) == [[2.5]]


def measured(host, metric="AES-256", version="2", **conditions):
    same = {
        "run": "r",
        "site": "s",
        "category": "cpu",
        "engine": "packages",
        "tool": {"name": "botan", "version": version},
    }
    return same | {"host": host, "label": host, "metric": metric, "conditions": {"max_mhz": 1800} | conditions}


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        (measured("b"), None),
        (measured("b", max_mhz=None), None),
        (measured("b", "KASUMI", max_mhz=1500), None),
        (measured("b", max_mhz=1500), "differ in CPU frequency (MHz): 1500 (b); 1800 (a)."),
        (measured("b", version="3"), "differ in the version of botan: 2 (a); 3 (b)."),
        (measured("b", celsius=75), "differ in temperature: 50 °C (a); 75 °C (b)."),
        (measured("b", "KASUMI", throttled=True), "measure again: b."),
        (measured("b", emulated=True), "real hardware: b."),
    ],
)
def test_an_unfair_comparison_is_warned_of(other, warning):
    found = fairness.warnings([measured("a", celsius=50), other])
    assert [text.endswith(warning) for text in found] == [True] * bool(warning)
