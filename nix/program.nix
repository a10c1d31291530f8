# Pin a command-line program by the hash of its download. Its bytes are not patched.
pkgs:
{
  name,
  version,
  # Of the file as it is downloaded, in hexadecimal.
  sha256,
  # Without a URL, Nix asks for `file` to be added to its store, after `instructions` on how to get it.
  url ? null,
  file ? "${name}-${version}",
  instructions ? "Get ${file} from its makers.",
  # If the download is a tar archive: the executable's path in it, and optionally its own hash.
  executable ? null,
  executableSha256 ? null,
}:
let
  # nixpkgs' requireFile marks its file as unfree, and a flake cannot see the setting that would allow that.
  addedByHand =
    pkgs.runCommand file
      {
        outputHash = sha256;
        outputHashAlgo = "sha256";
        message = "${instructions} Then run: nix-store --add-fixed sha256 ${file}";
      }
      ''
        echo "$message" >&2
        exit 1
      '';
  download = if url == null then addedByHand else pkgs.fetchurl { inherit sha256 url; };
in
pkgs.runCommand "${name}-${version}"
  {
    inherit download executable executableSha256;
    command = name;
    meta.mainProgram = name;
  }
  ''
    mkdir -p "$out/bin" "$out/libexec"
    cd "$out/libexec"
    if [ -n "$executable" ]; then
      tar -xf "$download" --no-same-owner
    else
      executable=$command
      cp "$download" "$executable"
    fi
    [ -z "$executableSha256" ] || echo "$executableSha256  $executable" | sha256sum --strict --check
    chmod +x "$executable"
    ln -s "../libexec/$executable" "$out/bin/$command"
    exit 0
  ''
