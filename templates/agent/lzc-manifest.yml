application:
  subdomain: @@subdomain_yaml@@
  routes:
    - /=http://web:8000

services:
  web:
    # For the store, copy the image with `lzc-cli appstore copy-image` and use the copy here.
    image: python:3.13-slim
    # start.py comes from the build. It unpacks the packed wheels, then runs the script.
    command: python3 /lzcapp/pkg/content/lzcres-vendor/start.py /lzcapp/pkg/content/agent.py
    environment:
      - LISTEN_ADDRESS=0.0.0.0
      - PORT=8000
      # The language of the library's messages.
      - LZCRES_LANG=en
      # The user enters these during installation. See lzc-deploy-params.yml.
      - OPENAI_BASE_URL={{ .U.base_url }}
      - OPENAI_MODEL={{ .U.model }}
      - OPENAI_API_KEY={{ .U.api_key }}
