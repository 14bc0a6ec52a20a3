"""What the console shows of QEMU's own output."""

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.qemu import drop_network_warnings


def test_noise_that_comes_in_pieces_is_dropped_and_a_real_complaint_is_not():
    noise = [b"one\nqemu-system-aarch64:", b" ", b"Slirp: Failed to send packet, ret: -1", b"\ntwo"]
    shown = held_back = b""
    for piece in (*noise, b"\nqemu-system-aarch64:", b" no room\n"):
        more, held_back = drop_network_warnings(held_back + piece)
        shown += more
    assert (shown, held_back) == (b"one\ntwo\nqemu-system-aarch64: no room\n", b"")
