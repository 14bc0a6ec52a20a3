{
  outputs = _: {
    lib.nixosSystem = configuration: {
      config.system.build.toplevel = (import ./nixos { inherit configuration; }).system;
    };
  };
}
