"""The report playbook, and its page in a real browser."""

import json
import re
import shutil

import jmespath
import pytest
from playwright.sync_api import sync_playwright
from support.playbooks import CHECKOUT, play
from support.records import SAMPLE, THESIS, measurement, saved, series, trial

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "_</text></svg><script>document.title='ran'</script><img src=x> $a^$ {{ 1 + 1 }} 日本"


def rebuild(folder, *options, **variables):
    hosts = {"never": {"ansible_host": "127.0.0.1", "ansible_port": 1}}
    return play(folder, "report", hosts, "-e", json.dumps(variables), *options)


def test_the_newest_run_is_the_default_even_under_a_limit(tmp_path):
    assert "There is no run in" in rebuild(tmp_path).stdout
    saved(tmp_path / "results/z/records.jsonl", series("-"))
    saved(tmp_path / "results/a/records.jsonl", series("++"))
    assert "2 records" in rebuild(tmp_path, "--check").stdout
    assert not list(tmp_path.rglob("report.html"))
    result = rebuild(tmp_path, "--limit", "never")
    assert result.returncode == 0
    assert "recovered by itself after both power cuts" in result.stdout
    assert list(tmp_path.rglob("report.html")) == [tmp_path / "results/a/report.html"]


def test_a_bad_input_fails_by_name_and_writes_nothing(tmp_path):
    result = rebuild(tmp_path, report_inputs=f"{THESIS},missing.csv", report_dir="out")
    assert (result.returncode > 0, (tmp_path / "out").exists()) == (True, False)
    assert "missing.csv: there is no such file" in result.stdout


def test_the_documented_queries_find_something():
    records = [json.loads(line) for line in (SAMPLE / "records.jsonl").read_text().splitlines()]
    queries = re.findall(r'json_query\("(.*)"\)', (CHECKOUT / "docs/reference/results.md").read_text())
    assert len(queries) > 2
    assert all(jmespath.search(query, records) for query in queries)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    records = [trial(1, "lost", label=HOSTILE, host=HOSTILE, findings=[{"code": HOSTILE, "detail": "x" * 300}])]
    for label, scale in ((HOSTILE, 1), ("plain", 2)):
        times = {"category": "ml-kem", "unit": "µs", "better": "lower"}
        records += [
            measurement(label, f"ML-KEM-512 {it}", 50 * scale, **times) for it in ("keygen", "encaps", "decaps")
        ]
    inputs = [str(SAMPLE), str(THESIS), str(saved(folder / "more.jsonl", records))]
    result = rebuild(folder, report_inputs=inputs, report_dir="my report")
    assert result.returncode == 0, result.stdout
    assert "WARNING" not in result.stdout
    return (folder / "my report/report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_whole_offline_and_fits_the_screen(browser, address, width):
    page = browser.new_page(viewport={"width": width, "height": 740}, offline=True)
    events = []
    for event in ("request", "console", "pageerror"):
        page.on(event, lambda it: events.append(getattr(it, "url", it)))
    page.goto(address)
    assert events == [address]
    assert page.locator("#answer p").first.bounding_box()["y"] < 370
    assert page.locator("script, img").count() == 0
    assert HOSTILE in page.locator("#outcomes td").all_inner_texts()
    charts = {name: page.locator(f"#{name} svg").count() for name in ("outcomes", "timeline", "scores", "post-quantum")}
    assert all(count >= 1 + (name != "outcomes") for name, count in charts.items()), charts
    assert page.locator("#scores svg text", has_text="0.953").bounding_box()["height"] >= 9
    page.get_by_text("lab-apt: 4 shown").click()
    page.get_by_text("needs_repair: lab-apt trial 1").click()
    assert page.get_by_text('"resilience_window": [0.3235, 0.3235]').is_visible()
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_printing_opens_the_trials_and_cuts_no_table_off(browser, address):
    page = browser.new_page(viewport={"width": 720, "height": 1000})
    page.goto(address)
    closed = page.locator("#trials").bounding_box()["height"]
    page.emulate_media(media="print")
    assert page.locator("#trials").bounding_box()["height"] > 4 * closed
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
