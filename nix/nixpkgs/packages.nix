# The few names of nixpkgs that the flake uses. Nothing here reaches a network.
host: system:
let
  inherit (builtins) concatStringsSep;
  lines = f: items: concatStringsSep "\n" (map f items);

  runCommand =
    name: attributes: script:
    derivation (
      removeAttrs attributes [ "meta" ]
      // {
        inherit name script system;
        builder = host.programs.bash;
        args = [
          "-euo"
          "pipefail"
          "-c"
          ''eval "$script"''
        ];
        PATH = "/usr/bin:/bin";
      }
    );

  linked =
    name: programs:
    runCommand name { } ''
      mkdir -p $out/bin
      ${lines (program: "ln -s '${host.programs.${program}}' $out/bin/${program}") programs}
      exit 0
    '';

  # Nix itself holds the copy of a local file to the hash, as it would a download.
  fixed =
    name: hash: absent:
    runCommand name
      {
        inherit absent;
        outputHash = host.substitutedHashes.${hash} or hash;
        outputHashAlgo = "sha256";
      }
      ''
        [ -f '${host.downloads}/${name}' ] || { echo "$absent" >&2; exit 1; }
        cp '${host.downloads}/${name}' $out
        exit 0
      '';
in
{
  inherit runCommand;
  runtimeShell = host.programs.bash;
  bashInteractive = linked "bash" [ "bash" ];
  bubblewrap = linked "bubblewrap" [ "bwrap" ];
  git = linked "git" [ "git" ];

  fetchurl = { url, sha256 }: fixed (baseNameOf url) sha256 "the stand-in has no copy of ${url}";

  # As in nixpkgs, what it makes is unfree, and so is refused under the default settings.
  requireFile = { name, ... }: throw "Refusing to evaluate package '${name}' because it has an unfree license";

  # A virtual environment of the chosen libraries alone, so that one left out of the flake is missed.
  python3.withPackages =
    choose:
    runCommand "python3-env" { } ''
      mkdir -p $out/bin $out/${host.sitePackages}
      ln -s '${host.python}' $out/bin/python
      ln -s python $out/bin/python3
      echo 'home = ${dirOf host.python}' > $out/pyvenv.cfg
      echo 'include-system-site-packages = false' >> $out/pyvenv.cfg
      ${lines (path: "ln -sf '${path}' $out/${host.sitePackages}/") (builtins.concatLists (choose host.libraries))}
      if [ -L $out/${host.sitePackages}/nox ]; then
        printf '#!${host.programs.bash}\nexec %s/bin/python -m nox "$@"\n' $out > $out/bin/nox
        chmod +x $out/bin/nox
      fi
      exit 0
    '';

  # `nix develop` wants a builder named bash, and a list of outputs.
  mkShellNoCC =
    { packages, ... }@attributes:
    derivation (
      removeAttrs attributes [ "packages" ]
      // {
        inherit system;
        builder = host.programs.bash;
        outputs = [ "out" ];
        PATH = concatStringsSep ":" (
          map (package: "${package}/bin") (packages ++ [ (linked "coreutils" host.utilities) ])
        );
      }
    );
}
