"""The editor for each config format."""

from lzcres_cli.box.export.agent99_env import EnvEditor
from lzcres_cli.formats.editor import Editor
from lzcres_cli.formats.json5.editor import JsonEditor
from lzcres_cli.formats.toml import TomlEditor
from lzcres_cli.formats.yaml.editor import YamlEditor
from lzcres_cli.project.hosts.base import ConfigFormat

EDITORS: dict[ConfigFormat, Editor] = {
    "JSON": JsonEditor("JSON"),
    "JSONC": JsonEditor("JSONC"),
    "JSON5": JsonEditor("JSON5"),
    "TOML": TomlEditor(),
    "YAML": YamlEditor(),
    "env": EnvEditor(),
}
