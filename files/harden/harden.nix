# Written by edgelab.testbed, which overwrites this folder.
{ lib, options, ... }:
{
  nix.settings.fsync-store-paths = true;
  environment.etc."edgelab-testbed/harden.nix".source = ./harden.nix;
  # systemd passes over this where there is no watchdog. NixOS 25.11 moved the option.
  systemd = if options.systemd ? settings
    then { settings.Manager.RuntimeWatchdogSec = lib.mkDefault "15s"; }
    else { watchdog.runtimeTime = lib.mkDefault "15s"; };
}
