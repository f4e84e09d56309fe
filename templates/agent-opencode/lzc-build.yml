# Packs lzcres, OpenCode and the ripgrep that it would otherwise download, so that it works offline.
# To upgrade, change the version, and the value from `npm view NAME@VERSION dist.integrity`.
buildscript: >-
  lzcres vendor app --relay
  --npm opencode-linux-x64-baseline@1.19.5#sha512-9kA+st3XXtCXMPx5f3Ld1u19uoHTO2u2Btt8a2cqhJ4GIqVbD1mXLevj3LHFEmtuQoFGk+UstGnl38sCqXj5sQ==
  --npm @vscode/ripgrep-linux-x64@1.18.0#sha512-mQ3bVrUpnD2vs7QT0vX90Lt0cnUq467uFtEktIdsJJmW296RoSULRGqWgzG1AKxyBpNDD6l4ZO4qKf6SgyC23Q==
manifest: ./lzc-manifest.yml
# The box mounts this folder, read-only, at /lzcapp/pkg/content.
contentdir: ./app
