"""The thesis's settings on localhost, which first calibrate a duration under the load."""

from support.playbooks import only_run, play, valid_records


def test_the_thesis_profile_gives_a_figure_under_its_load(tmp_path):
    options = '{"testbed_hosts": "localhost", "pqc_select": ["ML-KEM-768 encaps"]}'
    result = play(tmp_path, "pqc", {}, "-e", options)
    figure = valid_records(only_run(tmp_path))[-1]
    assert (result.returncode, figure["profile"], len(figure["samples"]) >= 3) == (0, "thesis", True), result.stdout
    assert figure["conditions"]["load"].startswith("stress-ng")
