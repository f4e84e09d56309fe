application:
  subdomain: @@subdomain_yaml@@
  # A relay serves one user, so each user gets a container of their own.
  multi_instance: true
  routes:
    - /=http://agent.@@package@@.lzcapp:8000

services:
  agent:
    # For the store, copy the image with `lzc-cli appstore copy-image` and use the copy here.
    image: python:3.13-slim
    # start.py comes from the build. It unpacks lzcres and OpenCode, then runs the relay.
    # OpenCode asks before it runs another app's tool, unless the tool is read-only.
    command: >-
      python3 /lzcapp/pkg/content/lzcres-vendor/start.py
      lzcres relay --export opencode --approve read-only
      -- opencode serve --hostname 127.0.0.1 --port {port}
    environment:
      - LISTEN_ADDRESS=0.0.0.0
      - PORT=8000
      - XDG_CACHE_HOME=/lzcapp/cache
      # The user's files, settings and sessions are in /lzcapp/var, which upgrades keep.
      - HOME=/lzcapp/var/home
      - WORK_DIR=/lzcapp/var/home
      - XDG_CONFIG_HOME=/lzcapp/var/config
      - XDG_DATA_HOME=/lzcapp/var/data
      - XDG_STATE_HOME=/lzcapp/var/state
      - OPENCODE_CONFIG=/lzcapp/pkg/content/opencode.jsonc
      # Otherwise OpenCode waits for the npm registry before it loads the plugins.
      - npm_config_offline=true
      - OPENCODE_DISABLE_MODELS_FETCH=1
      # The user enters these during installation. See lzc-deploy-params.yml.
      - MODEL_BASE_URL={{ .U.base_url }}
      - MODEL_NAME={{ .U.model }}
      - MODEL_API_KEY={{ .U.api_key }}
      - MODEL_CONTEXT={{ .U.context_tokens }}
      - MODEL_OUTPUT={{ .U.output_tokens }}
