"""The errors that are not the device's fault. Each message names the cause and the fix."""

from __future__ import annotations


class EdgelabError(Exception):
    """Reaches the user as its message, never as a traceback."""


class InputError(EdgelabError):
    """The inventory, the variables or a file given by the user is wrong."""


class RigError(EdgelabError):
    """The plug, the network, the controller or the lab failed."""
