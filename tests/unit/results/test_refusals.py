from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.closing import why_it_fails
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.index import RecordIndex
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.junit import junit_lines
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from support.records import record


def test_refused_study_does_not_blame_the_rig_for_its_missing_measurements():
    records = [record("measurement_plan", suite="pqc", metrics=4), record("stop", fault="input", reason="No room.")]
    summary = summarise(records)
    assert (summary["status"], summary["rig_faults"]) == ("refused", [])
    assert "was refused. Correct it" in why_it_fails(summary)
    assert '<error message="No room.">' in "".join(junit_lines(RecordIndex(records), summary))


def test_fault_of_the_rig_on_another_host_comes_first_and_hides_no_refusal():
    records = [record("stop", fault="input", reason="No room."), record("stop", host="b", fault="rig", reason="Plug.")]
    summary = summarise(records)
    assert (summary["status"], len(summary["rig_faults"]), len(summary["refusals"])) == ("rig_failed", 1, 1)
