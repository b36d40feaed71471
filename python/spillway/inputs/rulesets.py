"""Gathers rules from files, folders and archives into one clean file.

Each rule keeps its line number within its part, and a comment after the part names the source, so
that an engine's complaint can be traced back.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spillway.inputs import archives
from spillway.inputs.opening import files_in, note, opened_text, refuse
from spillway.inputs.rule_options import option
from spillway.text import size

END_OF_PART = "# end of "

_MOST_RULES = 200 << 20  # of one source
_MOST_UNPACKED = 500 << 20
_RULE_FILE = re.compile(r".*\.rules(\.(gz|xz|bz2|zst|lz4))?", re.IGNORECASE)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_CONTINUED = re.compile(r"(?m)^(?:.*\\[ \t]*\n)+.*")
_INDENTED = re.compile(r"(?m)^[ \t]+(?:alert|drop|pass|reject)\w* ")
# Datasets, scripts and hash lists, which rules name relative to their own folder.
_COMPANION = re.compile(
    r"\b(?:load |state |(?:lua|filemd5|filesha1|filesha256)\s*:)\s*!?([\w.-]+)\s*[,;]"
)


def gather(sources: Iterable[Path], folder: Path) -> Path:
    """Writes the rules, and the files that they name, into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    gathered = folder / "gathered.rules"
    sources = list(dict.fromkeys(sources))
    active = []
    with gathered.open("w", encoding="utf-8", errors="surrogateescape") as out:
        for source in sources:
            with _contents(source, folder) as (rule_files, find):
                parts = {name: _clean(name, text) for name, text in _read(source, rule_files)}
                for name, text in parts.items():
                    out.write(f"{text}\n{END_OF_PART}{json.dumps(str(name))}\n")
                    for companion in set(_COMPANION.findall(text)):
                        if (path := find(companion)) and path.is_file():
                            shutil.copyfile(path, folder / companion)
            active.append(any(option(text, "sid") for text in parts.values()))
    # Rule sets have files with every rule turned off, and a glob or `rule-files` names those too.
    for source in (source for source, has in zip(sources, active, strict=True) if not has):
        remark = "it holds no active rule (of a folder or archive, *.rules are read)"
        if not any(active):
            raise refuse(source, remark)
        note(source, remark)
    return gathered


@contextmanager
def _contents(
    source: Path, scratch: Path
) -> Iterator[tuple[dict[Path, Path], Callable[[str], Path | None]]]:
    """The rule files by the name that the user knows, and what finds a companion."""
    with TemporaryDirectory(dir=scratch) as unpacked:
        if source.is_dir():
            files = {path: path for path in files_in(source)}
        elif archives.is_archive(source):
            members = archives.unpack(source, Path(unpacked), _MOST_UNPACKED)
            files = {source / path.relative_to(unpacked): path for path in members}
        else:
            yield {source: source}, source.parent.joinpath
            return
        yield (
            {name: path for name, path in files.items() if _RULE_FILE.fullmatch(name.name)},
            {path.name: path for path in files.values()}.get,
        )


def _read(source: Path, files: dict[Path, Path]) -> list[tuple[Path, str]]:
    texts, left = [], _MOST_RULES
    for name, path in files.items():
        with opened_text(path, "surrogateescape") as file:
            texts.append((name, file.read(left + 1)))
        if (left := left - len(texts[-1][1])) < 0:
            raise refuse(source, f"it holds over {size(_MOST_RULES)} of rules, which is the limit")
    return texts


def _clean(name: Path, text: str) -> str:
    def joined(rule: re.Match[str]) -> str:
        line, breaks = re.subn(r"\\[ \t]*\n", "", rule[0])
        return line + "\n" * breaks

    # Files that were joined with `cat` have byte-order marks inside.
    text = _CONTINUED.sub(joined, _COMMENT.sub("", f"{text}\n".replace("\n\ufeff", "\n")))
    if indented := _INDENTED.search(text):
        line = text.count("\n", 0, indented.start()) + 1
        note(name, f"Suricata skips rules that are indented, such as that at line {line}")
    return text
