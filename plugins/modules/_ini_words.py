# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _ini_words
short_description: Internal. Add words to a list in an INI file, or remove them, and keep the other words
extends_documentation_fragment: edgelab.testbed._internal
options:
  path: {type: path, required: true, description: The INI file. A missing file is created.}
  section: {type: str, required: true, description: The list's section.}
  option: {type: str, required: true, description: The list's name.}
  words: {type: list, elements: str, required: true, description: The words.}
  state: {type: str, required: true, choices: [present, absent], description: Whether the list is to have the words.}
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
    params = module.params
    path = Path(params["path"]).resolve()
    # Latin-1 gives every byte back as it was.
    before = path.read_bytes().decode("latin-1") if path.exists() else f"[{params['section']}]\n"
    try:
        after = with_words(before, params["section"], params["option"], params["words"], params["state"] == "present")
    except InputError as error:
        module.fail_json(msg=f"{path}: {error}")
    if after != before and not module.check_mode:
        temporary = Path(module.tmpdir, path.name)
        temporary.write_bytes(after.encode("latin-1"))
        module.atomic_move(str(temporary), str(path))
    diff = {"before_header": str(path), "after_header": str(path), "before": before, "after": after}
    module.exit_json(changed=after != before, diff=diff)


if __name__ == "__main__":
    main()
