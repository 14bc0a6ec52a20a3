"""The manual, against itself and the code: its links, the tutorials' commands and the quoted messages."""

import ast
import re
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import DECLARATIONS
from support.playbooks import CHECKOUT

README = CHECKOUT / "README.md"
DOCS = sorted(CHECKOUT.glob("docs/**/*.md"))
PAGES = [README, CHECKOUT / "CHANGELOG.md", *DOCS, *sorted(CHECKOUT.glob("roles/*/README.md"))]
PAGES += [CHECKOUT / "examples/README.md"]
TUTORIALS = [README, *sorted(CHECKOUT.glob("docs/tutorials/*.md"))]
#: The folders whose code can print a message.
PRODUCT = ("files", "playbooks", "plugins", "roles", "tools")
SOURCE = (*PRODUCT, "examples", "inventories", "meta", "molecule", "tests")
MAKEFILE = (CHECKOUT / "Makefile").read_text()
CODE_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


def name_of(path):
    return str(path.relative_to(CHECKOUT))


@cache
def texts_in(folder):
    files = (path for path in (CHECKOUT / folder).rglob("*") if path.is_file() and path.suffix not in (".md", ".pyc"))
    return {file: file.read_text(errors="replace") for file in files}


@cache
def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors_in(prose):
    """Each heading's anchor, by GitHub's rule. A repeated heading gets a number."""
    seen = Counter()
    for heading in re.findall(r"(?m)^#+ (.*)", prose):
        words = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links_of(page):
    """Yields each relative link as it is written, with its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def resolves(file, anchor):
    if anchor:
        return file.is_file() and anchor in anchors_in(prose_of(file))
    return file.exists()


def commands_in(text):
    """Yields the words of each line in the sh blocks, and those that the line gives to make as ARGS."""
    for language, block in CODE_BLOCK.findall(text):
        if language != "sh":
            continue
        for line in block.replace("\\\n", " ").splitlines():
            lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = []
            for word in [*lexer, ";"]:
                if word not in (";", "&&", "||", "|"):
                    words.append(word)
                    continue
                yield words
                yield from (shlex.split(it.removeprefix("ARGS=")) for it in words if it.startswith("ARGS="))
                words = []


def values_of(words, *options):
    return [value for option, value in pairwise(words) if option in options]


def unknown_collection_names(words):
    for before, word in pairwise(["", *words]):
        for name in re.findall(r"edgelab\.testbed\.(\w+)", word):
            if before == "-m":
                path = f"plugins/modules/{name}.py"
            else:
                path = f"roles/{name}" if "testbed_prepare" in word else f"playbooks/{name}.yml"
            if not (CHECKOUT / path).exists():
                yield path


def unknown_make_arguments(words):
    if "make" not in words:
        return
    scripts = MAKEFILE + (CHECKOUT / "tools/setup.sh").read_text()
    for word in words[words.index("make") + 1 :]:
        name, is_variable, _ = word.partition("=")
        is_known = (
            re.search(rf"\$[({{](value )?{name}\b", scripts) if is_variable else re.search(rf"(?m)^{name}:", MAKEFILE)
        )
        if not is_known:
            yield f"make {name}"


def unknown_inventories(words):
    named = [word.partition("=")[2] for word in words if word.startswith("ANSIBLE_INVENTORY=")]
    for inventory in named + values_of(words, "-i", "--inventory"):
        is_the_readers_own = re.fullmatch(r"[\w-]+\.yml", inventory)
        if not is_the_readers_own and not (CHECKOUT / inventory).exists():
            yield inventory


def unknown_variables(words):
    for value in values_of(words, "-e", "--extra-vars"):
        names = re.findall(r"(?:^|\s)(\w+)=", value)
        yield from (name for name in names if name not in DECLARATIONS and not name.startswith("ansible_"))


def unknown_names_in(text):
    checks = (unknown_collection_names, unknown_make_arguments, unknown_inventories, unknown_variables)
    return [name for words in commands_in(text) for check in checks for name in check(words)]


def strings_in(file, text):
    """A Python file's strings, each whole however it is wrapped, or another file's lines."""
    if file.suffix != ".py":
        yield from text.splitlines()
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


@cache
def product_strings():
    return [it for folder in PRODUCT for file, text in texts_in(folder).items() for it in strings_in(file, text)]


def is_in_the_source(message):
    """Whether one string has all parts of the message in their order. "..." stands for a part that varies."""
    pattern = re.compile(".*".join(re.escape(part.strip()) for part in message.split("...") if part.strip()))
    return any(map(pattern.search, product_strings()))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_resolves(page):
    assert [link for link, file, anchor in links_of(page) if not resolves(file, anchor)] == []


def test_each_page_is_linked_from_another():
    linked = {file for page in PAGES for _, file, _ in links_of(page) if file != page}
    assert [name_of(page) for page in DOCS if page not in linked] == []


def test_each_page_that_the_source_names_exists():
    texts = {CHECKOUT / "Makefile": MAKEFILE} | {file: text for it in SOURCE for file, text in texts_in(it).items()}
    named = [(name_of(file), page) for file, text in texts.items() for page in re.findall(r"\bdocs/[\w/-]+\.md", text)]
    assert named
    assert [(file, page) for file, page in named if not (CHECKOUT / page).exists()] == []


@pytest.mark.parametrize("page", TUTORIALS, ids=name_of)
def test_the_commands_name_only_what_the_code_has(page):
    assert list(commands_in(page.read_text()))
    assert unknown_names_in(page.read_text()) == []


def test_each_message_in_troubleshooting_is_in_the_source():
    messages = re.findall(r"(?m)^### (.*)", prose_of(CHECKOUT / "docs/how-to/troubleshooting.md"))
    assert messages
    assert [message for message in messages if not is_in_the_source(message)] == []


@pytest.mark.parametrize(
    ("command", "unknown"),
    [
        ("ansible-playbook edgelab.testbed.stack", "playbooks/stack.yml"),
        ("make setup && make walk", "make walk"),
        ("make run PICTURE=pi.img", "make PICTURE"),
        ("make run ARGS='-e testbed_run=a \\\n  -e resilience_tries=1'", "resilience_tries"),
        ("make run ARGS='-e testbed_prepare=edgelab.testbed.status'", "roles/status"),
        ("ansible-playbook edgelab.testbed.update -e 'update_from=a update_to=b'", "update_to"),
        ("ansible-playbook edgelab.testbed.status -i inventories/none", "inventories/none"),
        (". .venv/bin/activate; export ANSIBLE_INVENTORY=inventories/none", "inventories/none"),
    ],
)
def test_a_wrong_command_is_found(command, unknown):
    assert set(unknown_names_in(f"```sh\n{command}  # A comment\n```\n")) == {unknown}


def test_a_wrong_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b_c`, d's\n# Twice\n# Twice\n```sh\n# Comment\n```\n"
        "[a](#a-b_c-ds) [b](page.md#twice-1) [c](https://site.example) [d](#comment) ![e](gone.png)\n"
    )
    assert [link for link, file, anchor in links_of(page) if not resolves(file, anchor)] == ["#comment", "gone.png"]


def test_a_reworded_message_is_found():
    assert not is_in_the_source("No host matches ... Pass a list of hosts")
