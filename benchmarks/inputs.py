"""What the benchmarks work on. It is the same on every run."""

import os
import random
import shutil
from pathlib import Path

from lzcres_cli.author.scaffold.files import DEFAULT_PACKAGE, project_files, write_new

SKILL_BYTES = 8000
_ENGLISH = (
    "read list check update task note file folder user app server tool result error before after each "
    "the a when then with without report summary date owner status field value first only and or of"
)
_CHINESE = "读取 列出 检查 更新 任务 笔记 文件 目录 用户 应用 服务 工具 结果 错误 之前 之后 每个 然后 如果 的"


def project(folder: Path, template: str, package: str = DEFAULT_PACKAGE) -> Path:
    write_new(folder, project_files(template, package, "Benchmark"))
    return folder


def add_synthetic_skills(folder: Path, count: int) -> list[str]:
    """Returns the names of the skills that were given no description, which every linter must report.

    They are the first, the middle and the last, so a run that stops early or skips files shows.
    """
    broken = []
    for number in range(count):
        name = f"skill-{number:05}"
        description, body, sides = _synthetic(number)
        if number in (0, count // 2, count - 1):
            broken.append(name)
            description = ""
        place = folder / "resources/skills" / name
        for path, text in {**sides, "SKILL.md": f"---\nname: {name}\n{description}---\n{body}"}.items():
            (place / path).parent.mkdir(parents=True, exist_ok=True)
            (place / path).write_bytes(text.encode())
    return broken


def public_skills() -> list[Path]:
    """The skills below LZCRES_PUBLIC_SKILLS, or else those of the corpus: one of each name."""
    if public := os.environ.get("LZCRES_PUBLIC_SKILLS"):
        folder = Path(public)
    elif corpus := os.environ.get("LZCRES_CORPUS"):
        folder = Path(corpus, "skills")
    else:
        return []
    by_name = {path.parent.name: path.parent for path in sorted(folder.rglob("SKILL.md"))}
    return list(by_name.values())


def copy_skills(folder: Path, sources: dict[str, Path]) -> None:
    """Copy skills into a project under the given names, with every byte as it is."""
    for name, source in sources.items():
        shutil.copytree(source, folder / "resources/skills" / name, ignore_dangling_symlinks=True)


def add_content(folder: Path, size: int, small: int) -> None:
    """Nine tenths in 9 large files, as programs and models come, and the rest in small ones."""
    shuffler = random.Random(0)
    sizes = {f"large/{n}.bin": size // 10 for n in range(9)}
    sizes |= {f"small/{n // 100}/{n}.bin": size // 10 // small for n in range(small)}
    for path, length in sizes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("wb") as file:
            for start in range(0, length, 1 << 20):
                file.write(shuffler.randbytes(min(1 << 20, length - start)))


Skill = tuple[str, str, dict[str, str]]  # the rest of the frontmatter, the body, and the side files


def _synthetic(number: int) -> Skill:
    """Every third is Chinese. Each has links to its own files and to the web, tables and code."""
    shuffler = random.Random(number)
    chinese = number % 3 == 2
    words = (_CHINESE if chinese else _ENGLISH).split()
    space = "" if chinese else " "
    stop = "。" if chinese else ". "

    def phrase(length: int) -> str:
        return space.join(shuffler.choices(words, k=length)).capitalize()

    body = f"\n# {phrase(3)}\n"
    while len(body.encode()) < SKILL_BYTES - 400:
        body += f"""
## {phrase(3)}

{"".join(phrase(12) + stop for _ in range(4))}`{shuffler.choice(_ENGLISH.split())}_id`{stop.strip()}

1. {phrase(8)} [{phrase(2)}](references/guide.md){stop.strip()}
2. {phrase(8)} [{phrase(2)}](https://example.com/docs/{shuffler.randrange(999)}){stop.strip()}

| {phrase(1)} | {phrase(2)} |
|---|---|
| `--limit` | {phrase(6)} |

```sh
python scripts/run.py --limit {shuffler.randrange(99)} | jq '.items[0]'
```
"""
    when = f"当用户需要{phrase(6)}时使用。" if chinese else f"Use when the user wants to {phrase(6).lower()}."
    sides = {"references/guide.md": f"# {phrase(3)}\n\n{phrase(30)}\n", "scripts/run.py": "print([])\n"}
    return f"description: {phrase(10)}{stop}{when}\n", body, sides
