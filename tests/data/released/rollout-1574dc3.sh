#!/bin/sh
# What a rollout of the release 1574dc3 left on a device when its controller died at the end of the installation. It follows
# apt_fixtures.sh, on a device whose /etc/foo.conf is edited.
state=/var/lib/edgelab-testbed
mkdir -p $state/new $state/old/edited/etc $state/scratch $state/rollout
{
    printf 'pending %s:all 1 2\n' bar foo other
    dpkg-query -W -f 'package ${Package}:${Architecture} ${Version}\n'
    echo known file_changed /etc/foo.conf
    printf 'unavailable %s\n' kernel_log services
} >$state/rollout/baseline
INSTALL='echo "# The original was not kept." >etc/foo.conf' package foo 1
for name in bar foo other; do
    cp /srv/pool/${name}_1.deb $state/old/${name}_old_all.deb
    cp /srv/pool/${name}_2.deb $state/new/${name}_2_all.deb
done
cp /etc/foo.conf $state/old/edited/etc && echo /etc/foo.conf >$state/old/edited.list
dpkg --force-confold -i $state/new/*.deb
cd $state/rollout || exit
echo e0eca3b914525c3a >update
cat >began </proc/sys/kernel/random/boot_id
touch kept restarts log at-installing
