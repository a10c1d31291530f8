{
  description = "A stand-in for nixpkgs, made of this machine's programs. nix/stand_in.py writes host.json.";

  outputs =
    { self }:
    let
      host = builtins.fromJSON (builtins.readFile ./host.json);
      packagesFor = import ./packages.nix host;
    in
    {
      legacyPackages = {
        x86_64-linux = packagesFor "x86_64-linux";
        aarch64-linux = packagesFor "aarch64-linux";
      };
    };
}
