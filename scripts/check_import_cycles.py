"""Reports import cycles between the files of a crate. Arguments: crate directories (default: all).

A file depends on the file that defines each item it names through `use` or a qualified path.
Re-exports are followed to the definition. Comments and inline test modules are ignored.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ModulePath = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(r'//[^\n]*|r(#+)".*?"\1|\'\\?"\'|"(?:\\.|[^"\\])*"', re.DOTALL)
INLINE_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\n(pub\S* )?mod \w+ \{.*?^\}", re.M | re.DOTALL)
USE_DECLARATION = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
QUALIFIED_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def expand_use_tree(tree: str) -> list[str]:
    """Returns each path that a `use` tree imports.

    >>> expand_use_tree("crate::{a::{self, B}, c as d}")
    ['crate::a::self', 'crate::a::B', 'crate::c as d']
    """
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        paths = [group[1] + name.strip() for name in group[2].split(",") if name.strip()]
        tree = tree.replace(group[0], ",".join(paths))
    return tree.split(",")


class Crate:
    """The modules of one crate, with the paths that each imports and the names that it binds."""

    def __init__(self, source_directory: Path) -> None:
        self.files: dict[ModulePath, Path] = {}
        self.imports: dict[ModulePath, list[str]] = {}
        self.bindings: dict[ModulePath, dict[str, str]] = {}
        for file in sorted(source_directory.rglob("*.rs"), reverse=True):
            parts = file.relative_to(source_directory).with_suffix("").parts
            self.add_module(parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts, file)

    def add_module(self, module: ModulePath, file: Path) -> None:
        code = INLINE_TEST_MODULE.sub("", COMMENT_OR_LITERAL.sub("", file.read_text()))
        self.files[module] = file
        self.imports[module] = QUALIFIED_PATH.findall(USE_DECLARATION.sub("", code))
        self.bindings[module] = {}
        for visibility, tree in USE_DECLARATION.findall(code):
            for entry in expand_use_tree(tree):
                path, _, alias = entry.partition(" as ")
                path = path.removesuffix("::self")
                self.bindings[module][alias or path.rpartition("::")[2]] = path
                if not visibility:
                    self.imports[module].append(path)

    def resolve_path(self, module: ModulePath, path: str) -> ModulePath | None:
        """Returns the module that defines `path` as seen from `module`, or None if external."""
        for index, segment in enumerate(path.split("::")):
            binding = self.bindings[module].get(segment)
            if segment in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[segment]
            elif (*module, segment) in self.files:
                module = (*module, segment)
            elif binding and binding.split("::")[0] != segment:
                return self.resolve_path(
                    module, "::".join([binding, *path.split("::")[index + 1 :]])
                )
            else:
                return module if index else None
        return module

    def find_cycles(self) -> Iterator[list[Path]]:
        graph: dict[Path, set[Path]] = {}
        for module, paths in self.imports.items():
            targets = {self.resolve_path(module, path) for path in paths} - {module}
            graph[self.files[module]] = {self.files[key] for key in targets if key is not None}
        while True:
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                cycle = error.args[1][::-1]
                graph[cycle[0]].remove(cycle[1])
                yield cycle


def main() -> None:
    directories = [Path(name) for name in sys.argv[1:]] or [*Path("crates").iterdir(), Path("e2e")]
    cycles = [cycle for path in directories for cycle in Crate(path / "src").find_cycles()]
    sys.exit("\n".join(f"import cycle: {' -> '.join(map(str, cycle))}" for cycle in cycles) or 0)


if __name__ == "__main__":
    main()
