import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def builder_libraries(tool):
    """Sends a request to the npm libraries that the official builder uses, and returns their output."""
    command = [tool("node/bin/node"), Path(__file__).with_name("builder_libraries.js")]
    env = {**os.environ, "NODE_PATH": str(tool("js-yaml/node_modules"))}

    def ask(**request):
        data = json.dumps(request).encode()
        return subprocess.run(command, input=data, env=env, capture_output=True, check=True).stdout

    return ask
