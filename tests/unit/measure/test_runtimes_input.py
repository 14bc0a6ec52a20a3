import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.suites import read_suite

IMAGE = {"files": [__file__], "options": "-kernel x"}


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("images", ["app.img"], "mapping.*one-word name"),
        ("images", {"my app": IMAGE}, "one-word names"),
        ("images", {1: IMAGE}, "one-word names"),
        ("images", {"Native": IMAGE}, "which another runtime has"),
        ("images", {"app": {"files": [__file__]}}, "files and options"),
        ("images", {"app": IMAGE | {"files": ["~nobody-here/app.img"]}}, "that you can read"),
        ("images", {"app": IMAGE | {"files": [__file__] * 2}}, "each with its own name"),
        ("images", {"app": IMAGE | {"options": "-append 'x"}}, "every quote closed"),
        ("echo_endpoints", {"board": "board.example"}, "a host and a UDP port"),
        ("echo_endpoints", {"board": "board.example:70000"}, "a host and a UDP port"),
        ("echo_endpoints", {"board": "-x:7"}, "a host and a UDP port"),
    ],
)
def test_bad_input_names_its_fix(variable, value, message):
    with pytest.raises(InputError, match=message):
        read_suite("runtimes", {f"runtimes_{variable}": value})


def test_an_endpoint_is_only_echoed_at():
    variables = {"runtimes_echo_endpoints": {"board": "[::1]:7"}, "runtimes_select": "board"}
    (job,) = read_suite("runtimes", variables).jobs
    assert (job.metrics[0].name, job.call[-2:]) == ("board UDP echo", ("::1", "7"))


def test_the_four_runtimes_need_no_settings_and_a_users_image_replaces_a_guest_of_its_name():
    def calls(**variables):
        jobs = read_suite("runtimes", {"runtimes_select": "md5", **variables}).jobs
        return {job.tool: job.call[0] for job in jobs}

    built_in = {"native": "in_process", "container": "in_container", "linux_vm": "in_linux_vm"}
    assert calls() == built_in | {"unikernel": "in_unikernel"}
    assert calls(runtimes_images={"unikernel": IMAGE}) == built_in | {"unikernel": "in_qemu"}
