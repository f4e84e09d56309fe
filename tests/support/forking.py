"""Runs command lines in forks of a process that has imported lzcres, which saves most of each start.

A fork has real streams, signals and an exit of its own. What Python reads at start-up is the parent's.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from lzcres_cli.cli import main
from lzcres_cli.cli.commands import COMMANDS


@contextmanager
def fork_server(env=None, wrap=lambda *command: command):
    """Yield `start(arguments, cwd, streams, env, before)`, which returns a function that waits for the end.

    `streams` are three descriptors, and `before` is Python code to run first.
    """
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.settimeout(120)
    command = wrap(sys.executable, "-P", __file__, str(theirs.fileno()))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def start(arguments, cwd, streams, env=None, before=""):
        request = json.dumps([arguments, str(cwd), env or {}, before])
        socket.send_fds(ours, [request.encode()], streams)
        return lambda: int(ours.recv(16))

    with subprocess.Popen(command, env=os.environ | (env or {}), pass_fds=[theirs.fileno()], **pipes), ours:
        theirs.close()
        yield start


def _serve(connection):
    for name in COMMANDS:
        main.load_command(name)
    while True:
        request, streams, _flags, _address = socket.recv_fds(connection, 65536, 3)
        if not request:
            return
        pid = os.fork()
        for number, stream in enumerate(streams):
            if pid == 0:
                os.dup2(stream, number)
            os.close(stream)
        if pid == 0:
            connection.close()
            _run(*json.loads(request))
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _run(arguments, cwd, env, before):
    os.chdir(cwd)
    os.environ.update(env)
    exec(before, {})
    sys.argv[1:] = [os.fsdecode(word.encode()) for word in arguments]  # as the locale would decode them
    main.main()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
