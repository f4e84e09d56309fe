"""Reads from a server's source code which addresses it listens on. Nothing is run."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

# Python functions that take `host=`, and classes that take `(host, port)`.
_TAKES_HOST = re.compile(
    r"run(?:_app|_simple|_async|_http_async)?|serve|start_server|make_server|FastMCP|TCPSite"
)
_TAKES_PAIR = re.compile(r"\w*(?:HTTP|TCP|WSGI)Server")
# Libraries that listen on loopback unless they are given a host.
_LOOPBACK_BY_DEFAULT = {"mcp", "fastmcp", "uvicorn", "flask"}
_JS_COMMENT = re.compile(r"(?m)^[ \t]*(?://|/?\*).*")
_JS_LISTEN = re.compile(r"\.listen\(((?:[^()]|\([^()]{0,200}\)){0,300})")
_JS_VALUE = re.compile(
    r"""(?:process\.env\.(?P<variable>\w+) *(?:\|\||\?\?) *)?["'`](?P<text>[^"'`\n]*)["'`]"""
)


class Address(NamedTuple):
    host: str | None  # None if it is not known
    line: int
    variable: str = ""  # the variable that would replace it, but is not set


def addresses(path: str, code: str, environment: Mapping[str, str]) -> list[Address]:
    """One address for each call that starts a server."""
    if path.endswith(".py"):
        return list(_python(code, environment))
    if path.endswith((".js", ".mjs", ".cjs", ".ts")):
        return list(_javascript(code, environment))
    return []


def _from_variable(name: str, default: str | None, line: int, environment: Mapping[str, str]) -> Address:
    return Address(environment[name], line) if name in environment else Address(default, line, name)


def _python(code: str, environment: Mapping[str, str]) -> Iterator[Address]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    names_a_host = re.search(r"(?i)(?<![a-z])host\b", code) or any("HOST" in name for name in environment)
    has_default = not names_a_host and not _LOOPBACK_BY_DEFAULT.isdisjoint(_imports(nodes))
    constants = _constants(nodes)
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if host := _host_argument(call):
            value = constants.get(host.id, host) if isinstance(host, ast.Name) else host
            yield _python_value(value, environment)
        elif has_default and _serves_http(call):
            yield Address("127.0.0.1", call.lineno)


def _imports(nodes: list[ast.AST]) -> set[str]:
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {module.partition(".")[0] for module in modules}


def _constants(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """The value of each name that is bound only once."""
    bound = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    bound += [node.arg for node in nodes if isinstance(node, ast.arg)]
    counts = Counter(bound)
    return {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and counts[target.id] == 1
    }


def _called(call: ast.Call) -> str:
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    return call.func.id if isinstance(call.func, ast.Name) else ""


def _host_argument(call: ast.Call) -> ast.expr | None:
    if _TAKES_HOST.fullmatch(_called(call)):
        return next((keyword.value for keyword in call.keywords if keyword.arg == "host"), None)
    if _TAKES_PAIR.fullmatch(_called(call)) and call.args:
        pair = call.args[0]
        return pair.elts[0] if isinstance(pair, ast.Tuple) and pair.elts else pair
    return None


def _serves_http(call: ast.Call) -> bool:
    """Whether this is `run(...)` with a port or an HTTP transport, and with nothing that could be a host."""
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if _called(call) != "run" or None in keywords or len(call.args) > 1:
        return False
    texts = [node.value for node in (*call.args, *keywords.values()) if isinstance(node, ast.Constant)]
    if "0.0.0.0" in texts:
        return False
    return "port" in keywords or any(text in ("streamable-http", "http", "sse") for text in texts)


def _python_value(node: ast.expr, environment: Mapping[str, str]) -> Address:
    match node:
        case ast.Constant(str(host)):
            return Address(host, node.lineno)
        case ast.Call(args=[ast.Constant(str(name)), ast.Constant(str(default))]) if _reads_variable(node):
            return _from_variable(name, default, node.lineno, environment)
        case ast.BoolOp(ast.Or(), [ast.Call(args=[ast.Constant(str(name))]), ast.Constant(str(default))]):
            if _reads_variable(node):
                return _from_variable(name, default, node.lineno, environment)
    return Address(None, node.lineno)


def _reads_variable(node: ast.expr) -> bool:
    return bool(re.search(r"\b(?:environ\.get|getenv)\(", ast.unparse(node)))


def _javascript(code: str, environment: Mapping[str, str]) -> Iterator[Address]:
    code = _JS_COMMENT.sub("", code)
    for call in islice(_JS_LISTEN.finditer(code), 10):
        line = code.count("\n", 0, call.start()) + 1
        host = re.search(r"\bhost: *([^,}]+)", call[1]) or re.match(r"[^,]+,\s*([^,]+)", call[1])
        expression = host[1].strip() if host else ""
        if expression.isidentifier() and (constant := re.search(rf"\bconst {expression} *= *(.*)", code)):
            expression = constant[1].rstrip("; \r")
        value = _JS_VALUE.fullmatch(expression)
        if value is None:
            yield Address(None, line)
        elif value["variable"]:
            yield _from_variable(value["variable"], value["text"], line, environment)
        else:
            yield Address(value["text"], line)
