# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _ini_words
short_description: Internal. Add words to a list in an INI file, or take them out, and keep the user's own
extends_documentation_fragment: edgelab.testbed._internal
options:
  path: {type: path, required: true, description: The file. It is made if it is missing.}
  section: {type: str, required: true, description: The list's section.}
  option: {type: str, required: true, description: The list's name.}
  words: {type: list, elements: str, required: true, description: The words.}
  state: {type: str, required: true, choices: [present, absent], description: Whether the list is to have them.}
"""

EXAMPLES = r"""
- name: Hold the kernel
  edgelab.testbed._ini_words:
    path: /etc/dnf/dnf.conf
    section: main
    option: excludepkgs
    words: "{{ __kernel_held }}"
    state: "{{ 'present' if __kernel_wants_hold else 'absent' }}"
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import InputError
from ..module_utils._ini import with_words


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "section": {"type": "str", "required": True},
            "option": {"type": "str", "required": True},
            "words": {"type": "list", "elements": "str", "required": True},
            "state": {"type": "str", "required": True, "choices": ["present", "absent"]},
        },
        supports_check_mode=True,
    )
    given = module.params
    path = Path(given["path"]).resolve()
    # Latin-1 gives every byte back as it was.
    before = path.read_bytes().decode("latin-1") if path.exists() else f"[{given['section']}]\n"
    try:
        after = with_words(before, given["section"], given["option"], given["words"], given["state"] == "present")
    except InputError as error:
        module.fail_json(msg=f"{path}: {error}")
    if after != before and not module.check_mode:
        draft = Path(module.tmpdir, path.name)
        draft.write_bytes(after.encode("latin-1"))
        module.atomic_move(str(draft), str(path))
    diff = {"before_header": str(path), "after_header": str(path), "before": before, "after": after}
    module.exit_json(changed=after != before, diff=diff)


if __name__ == "__main__":
    main()
