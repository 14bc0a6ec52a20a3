# Written by edgelab.testbed, which overwrites this folder.
{
  imports = builtins.filter builtins.pathExists [ ./stack.nix ./kernel.nix ./harden.nix ];
}
