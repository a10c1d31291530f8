# riido and its commands, each started with the pinned Python, Git, bubblewrap and Go.
{
  pkgs,
  project,
  python,
  tools,
  goroots,
}:
let
  inherit (builtins) attrValues concatStringsSep mapAttrs;
  launcher = command: entry: ''
    entry=${entry}
    cat > "$out/bin/${command}" <<END
    #!${pkgs.runtimeShell}
    export PATH=${concatStringsSep ":" (map (tool: "${tool}/bin") tools)}\''${PATH:+:\$PATH}
    export RIIDO_GOROOTS=${goroots}\''${RIIDO_GOROOTS:+:\$RIIDO_GOROOTS}
    export PYTHONPATH=$out/lib
    exec ${python}/bin/python -sP -c 'from ''${entry%:*} import ''${entry#*:} as main; main()' "\$@"
    END
    chmod +x "$out/bin/${command}"
  '';
in
pkgs.runCommand "riido-${project.version}" { meta.mainProgram = "riido"; } ''
  mkdir -p "$out/bin" "$out/lib"
  cp -R --no-preserve=mode ${../riido} "$out/lib/riido"
  # The store is read-only, so Python could never write its bytecode later.
  ${python}/bin/python -m compileall -q --invalidation-mode unchecked-hash "$out/lib"
  cp -R ${../recipes} "$out/lib/riido/recipes"
  cp -R ${../deploy} "$out/lib/riido/deploy"
  ${concatStringsSep "\n" (attrValues (mapAttrs launcher project.scripts))}
  exit 0
''
