"""Keys and envelopes, made as the module makes them."""

from collections import defaultdict

from ansible_collections.edgelab.testbed.plugins.module_utils._suit.states import ensure_state

DEVICE = {"vendor": "edgelab.example", "device_class": "lab-rauc"}


def module(state, check_mode=False, **options):
    options = {name: value if isinstance(value, int) else str(value) for name, value in options.items()}
    return ensure_state(defaultdict(lambda: None, options, state=state), check_mode)


class Maintainer:
    def __init__(self, folder, algorithm="Ed25519"):
        folder.mkdir(exist_ok=True)
        self.key, self.public_key, self.image, self.envelope = (
            folder / it for it in ("key", "key.pub", "image", "suit")
        )
        self.image.write_bytes(b"firmware")
        module("key", private_key=self.key, algorithm=algorithm)

    def sign(self, sequence_number, **changes):
        options = {"path": self.envelope, "image": self.image, "private_key": self.key, **DEVICE}
        return module("signed", sequence_number=sequence_number, **options | changes)

    def verify(self, **changes):
        options = {"path": self.envelope, "image": self.image, "public_key": self.public_key, **DEVICE}
        return module("verified", **options | changes)
