"""What harden_boot decides when the second set of boot files does not fit."""

from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._harden import boot_files
from support.playbooks import CHECKOUT

NO_ROOM = "/boot/firmware has 19 MB free, and needs 26 MB."


def survey(has, told, rescue_lines=("card /boot/firmware",)):
    def run(_script, purpose):
        return [f"unfit {NO_ROOM}"] if "boot partition" in purpose else list(rescue_lines)

    device = SimpleNamespace(run=run, tell=told.append)
    return boot_files.survey(device, CHECKOUT / "roles/harden/files", {"updater": "apt", "has": has})


def test_device_with_no_room_gets_the_rescue_and_a_warning():
    assert survey([], told := []) == "rescue"
    assert "no second set" in told[0]
    assert NO_ROOM in told[0]


def test_device_does_not_lose_a_second_set_that_it_has():
    with pytest.raises(InputError, match=r"no longer fits.*Nothing was changed"):
        survey(["boot"], [])


def test_device_that_the_rescue_does_not_fit_is_refused():
    with pytest.raises(InputError, match=r"does not fit.*read-only.*leave harden_boot unset"):
        survey([], [], ["unfit /boot/firmware is read-only."])
