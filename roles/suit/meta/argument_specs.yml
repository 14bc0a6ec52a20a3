---
argument_specs:
  main:
    short_description: Give a device the command suit-install, which verifies an update before it is installed
    description: The device needs Python 3.11 with cbor2 and, unless the key is HSS-LMS, cryptography.
    options:
      suit_public_key:
        description: The path, on the controller, of the public key whose updates the device is to trust.
        type: str
        required: true
      suit_vendor:
        description: The vendor's domain name, or its UUID.
        type: str
        required: true
      suit_device_class:
        description: The name of this kind of device, or its UUID.
        type: str
        required: true
      suit_sequence_number:
        description: The sequence number of the system that is installed now. It is used only on a device that has none.
        type: int
        default: 0
