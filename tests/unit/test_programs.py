import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._programs import (
    ProgramError,
    ProgramTimeoutError,
    run_program,
)


def test_output_that_is_not_text_is_kept_and_can_be_shown():
    result = run_program("sh", "-c", "cat; echo oops >&2; exit 3", stdin=b"\xff\n")
    assert result == (3, b"\xff\n", "oops\n")
    assert result.stdout == "\\xff\n"


def test_variables_are_added_to_the_environment(monkeypatch):
    monkeypatch.setenv("INHERITED", "one")
    assert run_program("sh", "-c", "echo $INHERITED $ADDED", env={"ADDED": "two"}).stdout == "one two\n"


def test_a_checked_failure_gives_the_error_output_and_no_argument():
    with pytest.raises(ProgramError, match=r"^sh failed on the controller: oops\.$"):
        run_program("sh", "-c", "echo oops >&2; exit 1", "secret", check=True)


def test_a_missing_program_is_named():
    with pytest.raises(ProgramError, match="no-such-program cannot be started"):
        run_program("no-such-program")


def test_a_program_that_hangs_is_ended():
    with pytest.raises(ProgramTimeoutError, match=r"sleep did not end within 0\.1 s"):
        run_program("sleep", "600", timeout=0.1)
