{
  description = "Verify Go patches, rebuild binaries and audit claims, with evidence that anyone can replay";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";

  outputs =
    { self, nixpkgs }:
    let
      platforms = {
        x86_64-linux = "linux-amd64";
        aarch64-linux = "linux-arm64";
      };
      perSystem = builtins.mapAttrs (
        system: platform:
        import ./nix/outputs.nix {
          inherit platform;
          pkgs = nixpkgs.legacyPackages.${system};
        }
      ) platforms;
      output = name: builtins.mapAttrs (_: outputs: outputs.${name}) perSystem;
    in
    {
      apps = output "apps";
      devShells = output "devShells";
      lib = output "lib";
      packages = output "packages";
    };
}
