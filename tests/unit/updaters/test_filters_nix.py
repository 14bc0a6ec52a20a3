"""The filters of the Nix updater."""

import pytest
from unit.updaters.filters import Case

NEW = "/nix/store/2hmq6chs2zds9b8ih1siqnal8cjqlzfp-nixos-system-pi-25.05"
OLD = "/nix/store/yifhvlfglaf6cl442d0va3jzw599rkqn-nixos-system-pi-24.11"
MENU = f"""\
# Generated file, all changes will be lost on nixos-rebuild!

# Change this to e.g. nixos-42 to temporarily boot to an older configuration.
DEFAULT nixos-default

MENU TITLE ------------------------------------------------------------
TIMEOUT 50

LABEL nixos-default
  MENU LABEL NixOS - Default
  LINUX ../nixos/jgm38n8j-linux-6.12.2-Image
  INITRD ../nixos/a4pdbdsd-initrd-linux-6.12.2-initrd
  APPEND init={NEW}/init loglevel=4
  FDTDIR ../nixos/jgm38n8j-linux-6.12.2-dtbs

LABEL nixos-1-default
  MENU LABEL NixOS - Configuration 1-default (2025-09-01 06:10 - 24.11)
  APPEND init={OLD}/init loglevel=4
"""
KERNEL = "file /boot/nixos/jgm38n8j-linux-6.12.2-Image\nfile /boot/nixos/a4pdbdsd-initrd-linux-6.12.2-initrd\n"
FILES = f"{KERNEL}file /boot/nixos/jgm38n8j-linux-6.12.2-dtbs\n"

CASES = [
    Case(
        "sizes_in_kb",
        "the download, and then its files",
        "these 2 paths will be fetched (1.50 MiB download, 8.00 MiB unpacked):\n",
        "1536 8192\n",
    ),
    Case(
        "names_and_versions",
        "with an output's name, and with no version",
        input="""
        /nix/store/yifhvlfglaf6cl442d0va3jzw599rkqn-system-path
        /nix/store/najbnmp2hbks9i28val310rawv24xgcc-edge-app-2.0
        /nix/store/1pn29k16ig2d1qa1p0521qnq0xz067xl-glibc-2.40-66-bin
        """,
        output="edge-app 2.0+najbnmp2\nglibc 2.40-66-bin+1pn29k16\nsystem-path yifhvlfg\n",
    ),
    Case("menu_facts", "a whole menu", input=MENU, output=f"{FILES}default {NEW}\n"),
    Case(
        "menu_facts",
        "an older generation is chosen",
        input=MENU.replace("DEFAULT nixos-default", "DEFAULT nixos-1-default"),
        output=f"{FILES}default {NEW}\npinned nixos-1-default\n",
    ),
    Case(
        "menu_facts",
        "the chosen entry is gone",
        input=MENU.replace("DEFAULT nixos-default", "DEFAULT nixos-7"),
        output=f"{FILES}torn\n",
    ),
    Case("menu_facts", "cut in the default entry", input=MENU[: MENU.index("-nixos-system")], output=f"{KERNEL}torn\n"),
    Case(
        "pending_between coming",
        "upgraded, rebuilt, added and removed",
        files={"coming": "app 2.0+najbnmp2\nbash 5.2+y9j0aq5i\netc rfzwdyy5\ntools 1.0+chd3516v\n"},
        input="app 1.0+pbw3b2dw\nbash 5.2+y9j0aq5i\netc f7735212\nutils 0.9+mz3qwfhv\n",
        output="""
        pending app 1.0+pbw3b2dw 2.0+najbnmp2
        pending etc f7735212 rfzwdyy5
        pending tools - 1.0+chd3516v
        pending utils 0.9+mz3qwfhv -
        """,
    ),
    Case(
        "pending_between coming",
        "two old versions are paired with none",
        files={"coming": "glibc 2.41+jjqnpvcn\n"},
        input="glibc 2.40+j902dl57\nglibc 2.40-bin+1pn29k16\n",
        output="""
        pending glibc - 2.41+jjqnpvcn
        pending glibc 2.40+j902dl57 -
        pending glibc 2.40-bin+1pn29k16 -
        """,
    ),
    Case("pending_between coming", "no change", files={"coming": "etc f7735212\n"}, input="etc f7735212\n"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("nix", tmp_path) == case.expected()
