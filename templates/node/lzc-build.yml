# Bundles the server and its packages into one file, so that it starts with no network.
buildscript: npm install --include=dev --no-audit --no-fund && npm run build
manifest: ./lzc-manifest.yml
# The box mounts this folder, read-only, at /lzcapp/pkg/content.
contentdir: ./dist

# Each folder inside a source becomes one resource, named after that folder.
resource_exports:
  - kind: skills
    source: ./resources/skills
  - kind: mcp-providers
    source: ./resources/mcp-providers
