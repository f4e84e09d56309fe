"""Starts real apps in a `Box`, each with the account or the token that its test needs."""

import base64
import hashlib
import json
import sys

# A password that YAML, a form and a shell would each get wrong.
PASSWORD = "密 p@ss: #'\"w&rd="
_REQUEST = """
import sys, urllib.request
method, url, token = sys.argv[1:]
body = sys.stdin.buffer.read() or None
headers = {"Content-Type": "application/json", "Authorization": token}
request = urllib.request.Request(url, body, headers, method=method)
sys.stdout.buffer.write(urllib.request.urlopen(request).read())
"""


def fetch(box, url, token="", body=None, method=None):
    """Ask an app directly, to prepare it or to see what really happened."""
    method = method or ("GET" if body is None else "POST")
    text = "" if body is None else json.dumps(body)
    done = box.run(sys.executable, "-c", _REQUEST, method, url, token, input=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def debian_libraries(program):
    """For a program in `usr/bin` of a folder that packages were unpacked in."""
    libraries = program.parents[1] / "lib/x86_64-linux-gnu"
    others = [libraries / "pulseaudio", program.parents[2] / "lib/x86_64-linux-gnu"]
    return {"LD_LIBRARY_PATH": ":".join(map(str, [libraries, *others]))}


def start_qbittorrent(box, program, session_seconds):
    salt = bytes(16)
    key = hashlib.pbkdf2_hmac("sha512", PASSWORD.encode(), salt, 100_000)
    stored = f"{base64.b64encode(salt).decode()}:{base64.b64encode(key).decode()}"
    settings = box.home / ".config/qBittorrent/qBittorrent.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        "[LegalNotice]\nAccepted=true\n[Preferences]\nWebUI\\Username=alice\n"
        f'WebUI\\Password_PBKDF2="@ByteArray({stored})"\nWebUI\\SessionTimeout={session_seconds}\n'
    )
    return box.start(program, "--webui-port=8080", port=8080, env=debian_libraries(program))


def start_gitea(box, program):
    """Returns a token of the user `alice`. The app is at port 3000."""
    settings = box.home / "app.ini"
    settings.write_text(
        f"I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nRUN_USER = root\nWORK_PATH = {box.home}\n"
        "[server]\nHTTP_PORT = 3000\nDISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\n"
        "[security]\nINSTALL_LOCK = true\n[log]\nLEVEL = error\n"
    )
    gitea = [program, "--config", settings]
    box.start(*gitea, "web", port=3000, env={"USER": "root"})
    account = ["--username", "alice", "--password", "q7Lm2Zx9Rt4", "--email", "alice@example.com"]
    created = box.run(
        *gitea, "admin", "user", "create", *account, "--must-change-password=false", env={"USER": "root"}
    )
    assert created.returncode == 0, created.stdout + created.stderr
    done = box.run(
        *gitea,
        "admin",
        "user",
        "generate-access-token",
        "-u",
        "alice",
        "--raw",
        "--scopes",
        "all",
        env={"USER": "root"},
    )
    return done.stdout.split()[-1]


def start_mailpit(box, program):
    """The app is at port 8025."""
    box.start(
        program,
        "--listen",
        "127.0.0.1:8025",
        "--smtp",
        "127.0.0.1:1025",
        "--disable-version-check",
        port=8025,
    )
