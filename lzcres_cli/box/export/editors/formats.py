"""The editor for each config format."""

from lzcres_cli.box.export.editors.base import Editor
from lzcres_cli.box.export.editors.env_editor import EnvEditor
from lzcres_cli.box.export.editors.json_editor import JsonEditor
from lzcres_cli.box.export.editors.toml_editor import TomlEditor
from lzcres_cli.box.export.editors.yaml_editor import YamlEditor
from lzcres_cli.project.hosts.base import ConfigFormat

EDITORS: dict[ConfigFormat, Editor] = {
    "JSON": JsonEditor("JSON"),
    "JSONC": JsonEditor("JSONC"),
    "JSON5": JsonEditor("JSON5"),
    "TOML": TomlEditor(),
    "YAML": YamlEditor(),
    "env": EnvEditor(),
}
