application:
  subdomain: @@subdomain_yaml@@
  routes:
    # A route strips its prefix from the path. `/` has nothing to strip, so the server gets `/mcp`.
    - /=http://web:8000

services:
  web:
    # For the store, copy the image with `lzc-cli appstore copy-image` and use the copy here.
    image: node:24-slim
    command: node /lzcapp/pkg/content/server.cjs
    environment:
      - LISTEN_ADDRESS=0.0.0.0
      - PORT=8000
      # Only this folder is kept across restarts and upgrades.
      - DATA_DIR=/lzcapp/var
