"""The default route, in a network namespace in which the test itself owns the gateway's address."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.namespace import isolated
from support.project import HOST, PACKAGE, REPOSITORY, run
from support.servers import TICKET, guarded, sdk_app, serve

GATEWAY = "172.18.0.1"


def inside(folder):
    """Runs in the namespace, and prints what each case gave."""
    assert os.readlink("/proc/self/ns/net") != os.environ["LZCRES_GUARD_NAMESPACE"]
    subprocess.run(["ip", "address", "add", f"{GATEWAY}/32", "dev", "lo"], check=True)
    hosts, switch = folder / "hosts", folder / "nsswitch.conf"
    hosts.write_text("")
    switch.write_text("hosts: files\n")
    # No look-up may leave through a caching daemon's socket either.
    for ours, theirs in ((hosts, "/etc/hosts"), (switch, "/etc/nsswitch.conf"), (folder, "/var/run/nscd")):
        if os.path.exists(theirs):
            subprocess.run(["mount", "--bind", ours, theirs], check=True)
    by_name, by_gateway, results = [], [], {}

    def case(name, *arguments, box=False):
        by_name.clear(), by_gateway.clear()
        env = {"LZCRES_TICKET": TICKET} | ({"LAZYCAT_APP_ID": "cloud.lazycat.app.agent"} if box else {})
        done = run(*arguments, "--timeout", 60, "--format", "json", cwd=folder, env=env)
        hosts_seen = [sorted({headers["host"] for *_, headers in seen}) for seen in (by_name, by_gateway)]
        results[name] = [done.returncode, json.loads(done.stdout), *hosts_seen]

    with (
        serve(guarded(sdk_app(hosts=[HOST]), seen=by_name), "127.0.0.2", 80),
        serve(guarded(sdk_app(hosts=[HOST]), seen=by_gateway), GATEWAY, 80),
    ):
        case("on a box", "probe", PACKAGE, box=True)
        case("call on a box", "call", PACKAGE, "add", "a=1", "b=2", box=True)
        case("off a box", "probe", PACKAGE)
        case("via gateway", "probe", PACKAGE, "--via", "gateway")
        case("via lzcx", "probe", PACKAGE, "--via", "lzcx", box=True)
        case("dry run", "probe", PACKAGE, "--dry-run", box=True)
        hosts.write_text(f"127.0.0.2 {HOST}\n")
        case("resolves", "probe", PACKAGE, box=True)
    print(json.dumps(results))


@pytest.mark.skipif(os.path.isdir("/lzcapp"), reason="this machine looks like a box")
def test_the_default_route(tmp_path):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(REPOSITORY / "tests")])}
    done = subprocess.run(
        isolated(sys.executable, __file__, tmp_path), env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    code, called, *hosts = results.pop("call on a box")
    assert (code, called["result"]["structuredContent"], hosts) == (0, {"result": 3}, [[], [HOST]])
    reports = {name: result[1]["providers"][0] for name, result in results.items()}
    summary = {
        name: (r[0], reports[name]["via"], reports[name]["cause"], *r[2:]) for name, r in results.items()
    }
    assert summary == {
        "resolves": (0, "lzcx", None, [HOST], []),
        "on a box": (0, "gateway", None, [], [HOST]),
        "off a box": (1, "lzcx", "unreachable", [], []),
        "via gateway": (0, "gateway", None, [], [HOST]),
        "via lzcx": (1, "lzcx", "unreachable", [], []),
        "dry run": (0, "lzcx", None, [], []),
    }
    off = reports["off a box"]
    assert f"http://{HOST}/mcp" in off["message"] and f"http://{GATEWAY}/mcp" in off["message"]
    assert "lzcres dev" in off["hint"] and reports["dry run"]["fallback"] == f"http://{GATEWAY}/mcp"


if __name__ == "__main__":
    inside(Path(sys.argv[1]))
