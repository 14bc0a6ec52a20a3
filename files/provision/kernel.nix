# Written by edgelab.testbed, which overwrites this folder.
{ lib, pkgs, ... }:
let
  # A series that has been removed is still an attribute, one that throws.
  offered = pkgs ? @attribute@ && (builtins.tryEval pkgs.@attribute@.kernel.version).success;
in
{
  boot.kernelPackages = lib.mkForce (if offered then pkgs.@attribute@ else throw "@attribute@ is not offered");
  environment.etc."edgelab-testbed/kernel.nix".source = ./kernel.nix;
}
