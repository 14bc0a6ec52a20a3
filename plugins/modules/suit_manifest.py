#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: suit_manifest
short_description: Create or verify a signed IETF SUIT envelope
description:
  - Makes a key, signs a manifest for one image, or verifies an envelope, as in draft-ietf-suit-manifest-37.
  - All paths are on the host that the task runs on. Delegate signing to the controller.
author: The edgelab.testbed contributors (!UNKNOWN)
requirements:
  - cbor2 >= 5.6
  - cryptography, but for HSS-LMS; version 48 or newer to sign with ML-DSA
  - pyhsslms >= 2.0, for HSS-LMS
options:
  state:
    description:
      - V(key) makes O(private_key) unless it exists, and writes the public key beside it, with C(.pub) added.
      - V(signed) writes the envelope O(path), unless that already has this manifest and this key's signature.
      - V(verified) fails unless O(path) is signed by O(public_key). With O(image), it must also be for that image,
        O(vendor) and O(device_class).
    type: str
    required: true
    choices: [key, signed, verified]
  path:
    description: The envelope.
    type: path
  private_key:
    description:
      - The signing key, in PEM with no password, or an HSS-LMS key.
      - An HSS-LMS key changes with each signature. Never sign with a copy of it, or with one from a backup.
    type: path
  algorithm:
    description: For a new key. HSS-LMS has two levels of H5 and W4, and lasts for 1,024 signatures.
    type: str
    choices: [Ed25519, ES256, ML-DSA-44, ML-DSA-65, ML-DSA-87, HSS-LMS]
  public_key:
    description: The key to verify with.
    type: path
  image:
    description: The update's file.
    type: path
  vendor:
    description: The vendor's domain name, or its UUID.
    type: str
  device_class:
    description: The name of the kind of device that the update is for, or its UUID.
    type: str
  sequence_number:
    description: To sign with. Give each update a higher one than the last.
    type: int
  newer_than:
    description: When verifying, refuses a sequence number that is not above this one.
    type: int
  uri:
    description: When signing, where a device can fetch the image.
    type: str
attributes:
  check_mode:
    description: Writes nothing and uses up no signature.
    support: full
  diff_mode:
    description: Shows nothing.
    support: none
"""

EXAMPLES = r"""
- name: Make a post-quantum key
  edgelab.testbed.suit_manifest:
    state: key
    private_key: keys/release
    algorithm: ML-DSA-44
  delegate_to: localhost

- name: Sign an update
  edgelab.testbed.suit_manifest:
    state: signed
    path: update.raucb.suit
    image: update.raucb
    private_key: keys/release
    vendor: vendor.example
    device_class: gateway-2
    sequence_number: 7
  delegate_to: localhost

- name: Verify it
  edgelab.testbed.suit_manifest:
    state: verified
    path: update.raucb.suit
    image: update.raucb
    public_key: keys/release.pub
    vendor: vendor.example
    device_class: gateway-2
    newer_than: 6
  delegate_to: localhost
"""

RETURN = r"""
algorithm:
  description: The key's algorithm.
  returned: success
  type: str
sequence_number:
  description: The manifest's sequence number.
  returned: success, unless O(state=key)
  type: int
signatures_left:
  description: How many more signatures the key can make. Null unless it is HSS-LMS.
  returned: success, unless O(state=verified)
  type: int
"""

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ..module_utils._errors import EdgelabError
from ..module_utils._suit.signatures import COSE_IDS


def main() -> None:
    paths = ("path", "private_key", "public_key", "image")
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "required": True, "choices": ["key", "signed", "verified"]},
            "algorithm": {"type": "str", "choices": list(COSE_IDS)},
            **{name: {"type": "path", "no_log": False} for name in paths},
            **{name: {"type": "str"} for name in ("vendor", "device_class", "uri")},
            **{name: {"type": "int"} for name in ("sequence_number", "newer_than")},
        },
        required_if=[
            ("state", "key", ("private_key", "algorithm")),
            ("state", "signed", ("path", "private_key", "image", "sequence_number")),
            ("state", "verified", ("path", "public_key")),
        ],
        required_together=[("image", "vendor", "device_class")],
        supports_check_mode=True,
    )
    try:
        from ..module_utils._suit import states

        module.exit_json(**states.ensure_state(module.params, module.check_mode))
    except ImportError as error:
        module.fail_json(msg=f"{missing_required_lib(error.name)} ({error})")
    except EdgelabError as error:
        module.fail_json(msg=str(error))
    except OSError as error:
        module.fail_json(msg=f"{error.filename}: {error.strerror}. Correct the path, or its permissions.")


if __name__ == "__main__":
    main()
