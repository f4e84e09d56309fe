"""The memory that a file at the size limit takes in a sidecar."""

import os
from collections.abc import Iterator
from pathlib import Path

from measure import LZCRES, Case, Job, Ratio, benchmark, run_once, says, sized, verdict
from servers import peak_megabytes

from lzcres_cli.mcp.protocol.files import MAX_FILE_BYTES
from support.serving import ADMIN, Api, served

FILE = """version: 1
api: http://web
auth: "X-Key: {token}"
tools:
  - {name: upload, method: POST, path: /files, arguments: {file: {type: string, format: binary}}}
  - {name: download, method: GET, path: /file}
  - {name: ping, method: GET, path: /ping}
"""


@benchmark()
def files(folder: Path) -> Iterator[Case]:
    """Upload and download a file at the limit"""
    data = b"%PDF-" + os.urandom(sized(MAX_FILE_BYTES, 1000) - 5)
    (folder / "in.pdf").write_bytes(data)
    identity = [word for pair in ADMIN.items() for word in ("-H", ": ".join(pair))]

    def answer(request: dict[str, str]) -> tuple[int, dict[str, str], bytes]:
        api.seen.clear()
        if request["path"] == "/file":
            return 200, {"Content-Type": "application/pdf"}, data
        return 200, {}, b'{"whole": true}' if len(request["body"]) > len(data) / 2 else b"{}"

    def call(url: str, check: str, *arguments: str) -> Job:
        command = [LZCRES, "call", *arguments, "--url", url, *identity]
        return Job(f"lzcres call {arguments[0]}", command, folder, says(check))

    transfers = [("whole", "upload", "file=@in.pdf"), (f"({len(data)} bytes)", "download", "-o", "out.pdf")]
    with Api() as api:
        api.answer = answer
        lines = []
        for transfer in transfers:  # each in a new sidecar, since only the peak can be read
            with served(folder, FILE, "--api", api.url) as sidecar:
                run_once(call(sidecar.url, "{}", "ping"))
                before = peak_megabytes(sidecar.process.pid)
                run_once(call(sidecar.url, *transfer))
                ratio = (peak_megabytes(sidecar.process.pid) - before) * 1e6 / len(data)
            lines.append(
                f"{transfer[1]}: the sidecar grew by {ratio:.1f} times the file, {verdict(ratio, 4)}."
            )
        with served(folder, FILE, "--api", api.url) as sidecar:
            ratios = [Ratio(call(sidecar.url, *each), call(sidecar.url, "{}", "ping")) for each in transfers]
            yield Case(ratios, note=lambda: "\n".join(lines))
