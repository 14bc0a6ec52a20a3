# A stand-in for nixpkgs. These packages can only be substituted: publish.sh puts them in the binary cache.
let
  inherit (import ./release.nix) release dataPackages;
  package = name: inputs: derivation { inherit name inputs; system = "lab"; builder = "/bin/false"; };
  data = n: { name = "data${toString n}"; value = package "edge-data${toString n}-${release}.0" [ ]; };
in
builtins.listToAttrs (builtins.genList data dataPackages) // rec {
  linux = package "linux-6.12.${release}" [ ];
  libedge = package "libedge-${release}.0" [ ];
  edge-app = package "edge-app-${release}.0" [ libedge ];
}
