#!/bin/sh
# The helpers that docs/how-to/own-updater.md offers to an updater. The shared code calls only names that start with two
# underscores, so a user's updater may define any of these names for itself.

say() { __say "$@"; }
die() { __die "$@"; }
have() { __have "$@"; }
is_live() { __is_live; }

finding() { __finding "$@"; }
note() { __note "$@"; }
skipped() { __skipped "$@"; }
caution() { __caution "$@"; }

judge_files() { __judge_files; }
tool_works() { __tool_works "$@"; }
prove() { __prove "$@"; }
unproven() { __unproven "$@"; }
remember_sound() { __remember_sound "$@"; }

set_aside() { __set_aside "$@"; }
refuse() { __refuse "$@"; }
