# What the flake offers on one system. Versions and hashes come from the files that riido itself reads.
{ pkgs, platform }:
let
  inherit (builtins)
    attrNames
    concatStringsSep
    head
    listToAttrs
    mapAttrs
    match
    replaceStrings
    ;
  readToml = path: builtins.fromTOML (builtins.readFile path);
  pins = readToml ../riido/golang/toolchain/pins.toml;
  pyproject = readToml ../pyproject.toml;

  toolchains = mapAttrs (
    release: platforms:
    import ./go.nix {
      inherit pkgs platform release;
      pin = platforms.${platform};
    }
  ) pins.releases;
  goroots = releases: concatStringsSep ":" (map (release: "${toolchains.${release}}/go") releases);

  # nixpkgs has each of these libraries under its name on the package index.
  pythonWith =
    requirements:
    pkgs.python3.withPackages (
      offered: map (requirement: offered.${head (match "([a-z0-9-]+).*" requirement)}) requirements
    );
  libraries = pyproject.project.dependencies ++ pyproject.project.optional-dependencies.serve;
  tools = [
    pkgs.bubblewrap
    pkgs.git
  ];

  riido = import ./riido.nix {
    inherit pkgs tools;
    inherit (pyproject) project;
    python = pythonWith libraries;
    goroots = goroots [ pins.default ];
  };

  # The first release is the `go` on PATH. riido finds them all.
  shellWith =
    releases:
    pkgs.mkShellNoCC {
      name = "riido-${head releases}";
      packages = tools ++ [
        riido
        toolchains.${head releases}
        (pythonWith (libraries ++ [ "nox" ]))
      ];
      GOTOOLCHAIN = "local";
      RIIDO_GOROOTS = goroots releases;
      # Nix trusts what is in its store, so it would not notice a changed executable by itself.
      shellHook = ''
        unset GOROOT
        for root in ''${RIIDO_GOROOTS//:/ }; do
          (cd "$root" && sha256sum --quiet --strict --check ../executables.sha256) || {
            echo "error: $root is not the pinned build. Run: nix-store --repair-path ''${root%/go}" >&2
            exit 1
          }
        done
      '';
    };

  pinProgram = import ./program.nix pkgs;
  agents = import ./agents.nix {
    inherit pinProgram platform;
    programs = readToml ../riido/experiments/agents/programs.toml;
  };

  # A dot would split an attribute's name on the command line, so go1.27.3 is go1_27_3.
  attribute = replaceStrings [ "." ] [ "_" ];
in
{
  lib = { inherit pinProgram shellWith; };

  devShells = {
    default = shellWith [
      "go1.27.1"
      pins.default
    ];
    ${attribute pins.default} = shellWith [ pins.default ];
  };

  packages =
    agents
    // listToAttrs (
      map (release: {
        name = attribute release;
        value = toolchains.${release};
      }) (attrNames toolchains)
    )
    // {
      inherit riido;
      default = riido;
    };

  apps = mapAttrs (_: command: {
    type = "app";
    program = "${riido}/bin/${command}";
  }) (mapAttrs (command: _: command) pyproject.project.scripts // { default = "riido"; });
}
