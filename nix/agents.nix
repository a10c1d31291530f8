# The agent programs that experiments are tested with. Each user fetches them with their own npm.
{
  pinProgram,
  platform,
  programs,
}:
builtins.mapAttrs (
  name: program:
  let
    pin = program.platforms.${platform};
    # `npm pack` names the file of @scope/name@1.0 scope-name-1.0.tgz.
    stem = builtins.replaceStrings [ "/" "@" ] [ "-" "-" ] (builtins.head (builtins.match "@?(.*)" pin.package));
  in
  pinProgram {
    inherit name;
    inherit (program) version;
    sha256 = pin.archive;
    file = "${stem}.tgz";
    instructions = "Fetch it with: npm pack ${pin.package}.";
    executable = "package/${pin.path}";
    executableSha256 = pin.program;
  }
) programs
