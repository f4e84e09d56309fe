"""Runs a built package as a box would, as far as we know one: in a private root with only loopback."""

import json
import os
import subprocess
import sys
import tarfile
from contextlib import ExitStack

from lzcres_cli.project.lpk.archive import open_lpk
from lzcres_cli.project.manifest.render import deployed_manifest
from lzcres_cli.project.project import PackedProject
from support.namespace import isolated
from support.project import LZCRES, run, write
from support.servers import wait_until

URL = "http://127.0.0.1:8000/mcp"
DOMAIN = "app.localhost"
# Each start gets a new root: this system's folders, a disk of its own, and /lzcapp.
_ENTER = """
set -e; box=$1; root=$(mktemp -d "$box/root.XXXXXX"); shift
mount -t tmpfs none "$root"
for top in /*; do
  case $top in /proc|/lzcapp) ;; *)
    if [ -L "$top" ]; then cp -P "$top" "$root"
    elif [ -d "$top" ]; then mkdir "$root$top"; mount --rbind "$top" "$root$top"; fi
  esac
done
mkdir "$root/proc" "$root/lzcapp" "$root/disk"
mount -t proc none "$root/proc"
mount --bind "$box/hosts" "$root/etc/hosts"
mount --bind "$box/lzcapp" "$root/lzcapp"
mount --bind -o ro "$box/lzcapp/pkg" "$root/lzcapp/pkg"
exec chroot "$root" env -i "$@"
"""
_CONNECT = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])), 1)"


def app_project(folder, route="/=http://web:8080", upstream=""):
    """A project that packages somebody else's app."""
    target = f"  upstreams:\n    - {upstream}\n" if upstream else f"  routes:\n    - {route}\n"
    files = {
        "package.yml": "package: cloud.lazycat.app.port\nversion: 1.0.0\nname: Port\n",
        "lzc-build.yml": "pkgout: ./\n",
        "lzc-manifest.yml": f"application:\n  subdomain: port\n{target}services:\n  web:\n    image: app\n",
    }
    return write(folder, files)


def succeeds(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Box(ExitStack):
    def __init__(self, folder, mirrors):
        """`mirrors` are variables that let a build find its packages offline."""
        super().__init__()
        self._mirrors = mirrors
        self.folder = folder
        self.home = folder / "home"
        for name in ("home", "lzcapp/var", "lzcapp/cache", "lzcapp/pkg"):
            (folder / name).mkdir(parents=True)
        (folder / "hosts").write_text("127.0.0.1 localhost web\n")
        self._log = self.enter_context((folder / "log").open("ab"))
        self._holder = self._keep(isolated("sh", "-c", "echo; exec sleep 3600"), stdout=subprocess.PIPE)
        self._holder.stdout.readline()

    @property
    def log(self):
        return (self.folder / "log").read_text("utf-8", "replace")

    def _keep(self, command, **options):
        process = self.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, **options))
        self.callback(process.kill)
        return process

    def _inside(self, *command):
        enter = ["nsenter", "--target", self._holder.pid, "--user", "--net", "--preserve-credentials"]
        return list(map(str, [*enter, *command]))

    def _env(self, variables):
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", **(variables or {})}

    def run(self, *command, env=None, **options):
        """Run a program on the box's network, with a scratch home."""
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 300, "cwd": self.home} | options
        return subprocess.run(self._inside(*command), env=self._env(env), **options)

    def start(self, *command, port, env=None):
        """Start a program there, and wait until it listens. Killing it kills all that it started."""
        own = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        options = {"env": self._env(env), "cwd": self.home, "stdout": self._log, "stderr": self._log}
        process = self._keep(self._inside(*own, *command), **options)

        def listens():
            assert process.poll() is None, self.log
            return self.run(sys.executable, "-S", "-c", _CONNECT, port).returncode == 0

        wait_until(listens, f"port {port}")
        return process

    def stop(self, process, port=8000):
        process.kill()
        process.wait()
        wait_until(lambda: self.run(sys.executable, "-S", "-c", _CONNECT, port).returncode, "the stop")

    def install(self, project):
        """Build the project, and unpack its content."""
        self.package = self.folder / "app.lpk"
        done = succeeds("build", "-o", self.package, cwd=project, env=self._mirrors)
        assert "Cannot download" not in done.stderr, done.stderr
        with (
            tarfile.open(self.package) as lpk,
            tarfile.open(fileobj=lpk.extractfile("content.tar")) as content,
        ):
            content.extractall(self.folder / "lzcapp/pkg/content", filter="data")

    def start_service(self, programs, name=None, **parameters):
        """Run a service's own command and environment as PID 1. `programs` are those of its image."""
        with open_lpk(self.package) as tree:
            project = PackedProject(tree)
            services = deployed_manifest(project, parameters).containers(project.package)
        service = services[name or list(services)[-1]]
        path = ":".join([*(str(program.parent) for program in programs), "/usr/bin", "/bin"])
        variables = {
            "PATH": path,
            "HOME": "/disk",
            "TMPDIR": "/disk",
            "LANG": "C.UTF-8",
        } | service.environment
        words = [
            f"{key}={value.replace('${LAZYCAT_APP_DOMAIN}', DOMAIN)}" for key, value in variables.items()
        ]
        return self.start("sh", "-c", _ENTER, "sh", self.folder, *words, *service.command, port=8000)

    def lzcres(self, command, *arguments, user="owner"):
        """Run `call` or `probe` on the sidecar, with the headers that the box would add."""
        role = "ADMIN" if user == "owner" else "NORMAL"
        headers = ["-H", f"X-HC-User-ID: {user}", "-H", f"X-HC-User-Role: {role}"]
        return self.run(LZCRES, command, *arguments, "--url", URL, *headers)

    def call(self, tool, *arguments):
        """The value of a call that succeeds."""
        done = self.lzcres("call", tool, *arguments, "--format", "json")
        assert done.returncode == 0, done.stdout + done.stderr + self.log
        result = json.loads(done.stdout)["result"]
        return result.get("structuredContent") or result["content"][0]["text"]
