#!/bin/sh
# Usage: app_files.sh NAME VERSION
# Puts one file of each kind that an application ships into the working directory, which is a package's tree.
set -e
name=$1 version=$2
mkdir -p "usr/bin" "usr/lib/udev/rules.d" "usr/share/$name" "var/lib/$name" "opt/$name" "etc"
{ cat /usr/bin/env && echo "$name $version"; } >"usr/bin/$name"
{ cat /usr/lib/*/libz.so.1 && echo "$name $version"; } >"usr/lib/lib$name.so.1"
printf '#!/bin/sh\necho %s\n' "$name $version" | tee "usr/bin/$name-hook" >"opt/$name/run.sh"
chmod 755 "usr/bin/$name" "usr/bin/$name-hook" "opt/$name/run.sh"
echo "# $name $version" >"usr/lib/udev/rules.d/60-$name.rules"
printf 'TIMEOUT = %s' "$version" >"usr/share/$name/settings.py"
printf '\211PNG\000stock %s' "$version" >"usr/share/$name/splash.png"
seq "$version" 4000 | gzip -n >"usr/share/$name/table.gz"
printf 'SQLite format 3\000seed' >"var/lib/$name/readings.sqlite"
printf '\376\355\376\355\000\000\000\002default' >"etc/$name.keystore"
# Enough for a kill to fall among them.
seq "$version" 30000 | split -l 200 -d -a 3 - "usr/share/$name/part-"
