# A stand-in for NixOS's modules. As there, the initrd and the links that make up a system are built on the device.
{ configuration ? import <nixos-config> }:
let
  inherit (import ../release.nix) release;
  pkgs = import ../packages.nix;
  build = name: script: derivation {
    inherit name;
    system = "lab";
    builder = "/bin/sh";
    args = [ "-ec" script ];
    PATH = "/usr/bin";
    allowSubstitutes = false;
  };
  initrd = build "initrd-${pkgs.linux.name}" ''
    mkdir $out
    gzip -d <${pkgs.linux}/Image | head -n 20000 | gzip -1 -n >$out/initrd
  '';
  path = build "system-path" ''
    mkdir -p $out/share
    ln -s ${pkgs.edge-app}/bin $out/bin
    ln -s ${toString (builtins.attrValues pkgs)} $out/share
  '';
in
{
  system = build "nixos-system-${configuration.hostName}-${release}.0" ''
    mkdir -p $out/bin
    ln -s ${pkgs.linux}/Image $out/kernel
    ln -s ${initrd}/initrd $out/initrd
    ln -s ${path} $out/sw
    printf '#!/bin/sh\nln -sfn %s /run/current-system\n' $out >$out/activate
    printf '#!/bin/sh\nln -sfn %s /run/booted-system\n%s/activate\n' $out $out >$out/init
    sed "s|@out@|$out|" ${./switch-to-configuration} >$out/bin/switch-to-configuration
    chmod +x $out/activate $out/init $out/bin/*
  '';
}
