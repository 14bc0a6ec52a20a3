#!/bin/sh
# Usage: payload.sh OUT
# Builds versions 1 and 2 of the edge agent's packages into OUT/1 and OUT/2, with the same bytes every time.
set -eu
out=$1
top=$(mktemp -d)
models="audio motion thermal vision"

spec() {
    cat <<SPEC
Name: edge-agent
Version: $1
Release: 1
Summary: Edge agent
License: GPL-3.0-or-later
BuildArch: noarch
AutoReqProv: no
Requires: edge-libs >= $1
%description
%install
cp -R $top/tree/. %{buildroot}
%files
%attr(755,root,root) /usr/bin/edge-agent
%config(noreplace) /etc/edge-agent.conf
%ghost /usr/share/edge/index
%posttrans -p <lua>
local index = io.open("/usr/share/edge/index", "w")
for model in ("$models"):gmatch("[a-z]+") do
    for _, name in ipairs(posix.dir("/usr/share/edge/" .. model)) do
        if name:match("^part") then
            local part = io.open("/usr/share/edge/" .. model .. "/" .. name)
            index:write(model, " ", name, " ", #part:read("a"), "\\n")
            part:close()
        end
    end
end
index:close()

%package -n edge-libs
Summary: Libraries of the edge agent
AutoReqProv: no
%description -n edge-libs
%files -n edge-libs
/usr/lib/edge
SPEC
    for model in $models; do
        printf '%s\n' "%package -n edge-model-$model" "Summary: Data of the edge agent" "AutoReqProv: no" \
            "%description -n edge-model-$model" "%files -n edge-model-$model" "/usr/share/edge/$model"
    done
}

for version in 1 2; do
    rm -rf "$top/tree"
    mkdir -p "$top/tree/etc" "$top/tree/usr/bin" "$top/tree/usr/lib/edge"
    cd "$top/tree"
    echo "interval=$((60 / version))" >etc/edge-agent.conf
    # As with a real library, the file's name changes with its version.
    for library in sensors uplink; do
        echo "${library}_version() { echo $version; }" >"usr/lib/edge/$library.$version.sh"
    done
    cat >usr/bin/edge-agent <<AGENT
#!/bin/sh
set -eu
. "\${0%/bin/*}/lib/edge/sensors.$version.sh"
. "\${0%/bin/*}/lib/edge/uplink.$version.sh"
sensors_version
uplink_version
echo ready
AGENT
    for model in $models; do
        mkdir -p "usr/share/edge/$model"
        seq -f "$model $version %.0f" 900000 | split -d -a 3 -l 12000 - "usr/share/edge/$model/part"
    done
    spec "$version" >"$top/edge.spec"
    SOURCE_DATE_EPOCH=$((1700000000 + version)) rpmbuild --quiet -bb "$top/edge.spec" -D "_topdir $top" \
        -D "_rpmdir $out/$version" -D '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
        -D '_buildhost lab' -D 'use_source_date_epoch_as_buildtime 1' -D 'build_mtime_policy clamp_to_source_date_epoch' \
        -D '_binary_payload w3.zstdio' -D '__os_install_post %{nil}'
done
cd /
rm -rf "$top"
