# Evaluates a module and its imports, and returns a script that lays out the parts of a system that provisioning reads.
{ entry }:
let
  inherit (builtins) attrNames concatMap concatStringsSep isFunction listToAttrs toJSON;
  names = [
    "python3" "git" "wget" "unzip" "file" "which" "gcc" "gnumake" "cmake" "php" "tmux" "stress-ng"
    "busybox" "gnutar" "glibc"
  ];
  arguments = {
    config.virtualisation.docker.package = "docker";
    options.systemd.settings = { };
    modulesPath = /srv/modules;
    lib = { mkDefault = value: value; mkForce = value: value; mkIf = condition: value: if condition then value else null; getBin = value: value; };
    pkgs = listToAttrs (map (name: { inherit name; value = name; }) names) // {
      linuxPackages_6_12.kernel.version = "6.12.25";
      linuxPackages_6_9 = throw "removed";
    };
  };
  load = path:
    let
      file = import path;
      module = if isFunction file then file arguments else file;
    in
    [ (removeAttrs module [ "imports" ]) ] ++ concatMap load (module.imports or [ ]);
  copy = etc: map (name: "install -D ${toString etc.${name}.source} etc/${name}") (attrNames etc);
  modules = load entry;
in
concatStringsSep "\n" (
  [ "echo 25.05 >nixos-version; ln -s /etc/passwd kernel" "cat >settings <<'END'" (toJSON modules) "END" ]
  ++ concatMap (module: copy (module.environment.etc or { }) ++ [ (module.script or "") ]) modules
)
