# One official Go release, unpacked and otherwise untouched. Its tools are static, so NixOS runs them too.
{
  pkgs,
  platform,
  release,
  pin,
}:
let
  archive = pkgs.fetchurl {
    url = "https://go.dev/dl/${release}.${platform}.tar.gz";
    sha256 = pin.archive;
  };
  check =
    name:
    if pin ? ${name} then "echo '${pin.${name}}  bin/${name}' | sha256sum --strict --check" else "";
in
pkgs.runCommand "${release}-${platform}" { } ''
  mkdir -p "$out/bin"
  tar -xf ${archive} -C "$out" --no-same-owner
  cd "$out/go"
  ${check "go"}
  ${check "gofmt"}
  # The shell checks these on entry. riido reads archive.sha256 where the table has no identity.
  sha256sum bin/* pkg/tool/*/* > ../executables.sha256
  echo ${pin.archive} > ../archive.sha256
  ln -s ../go/bin/go ../go/bin/gofmt ../bin/
  # Nix 2.8 now and then kills a builder that ends in another program.
  exit 0
''
