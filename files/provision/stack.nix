# Written by edgelab.testbed, which overwrites this folder.
{ config, lib, pkgs, ... }:
{
  environment.systemPackages = with pkgs; [ @packages@ ];
  environment.etc."edgelab-testbed/stack.nix".source = ./stack.nix;
  environment.etc."edgelab-testbed/background.sh".source = ./background.sh;
  virtualisation.docker.enable = true;
  system.autoUpgrade.enable = lib.mkIf @paused@ (lib.mkForce false);

  systemd.services.edgelab-background = {
    description = "BusyBox container that runs in the background of experiments";
    requires = [ "docker.service" ];
    after = [ "docker.service" ];
    wantedBy = [ "multi-user.target" "docker.service" ];
    path = [ config.virtualisation.docker.package pkgs.gnutar (lib.getBin pkgs.glibc) ];
    environment.BUSYBOX = "${pkgs.busybox}/bin/busybox";
    serviceConfig = {
      ExecStartPre = "/bin/sh ${./background.sh} start";
      ExecStart = "/bin/sh ${./background.sh} wait";
      ExecStopPost = "-/bin/sh ${./background.sh} stop";
      Restart = "always";
      RestartSec = 5;
      TimeoutStartSec = 300;
    };
  };
}
