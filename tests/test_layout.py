"""The rules of the layout that the import contract cannot state."""

import ast
import graphlib
from pathlib import Path

import pgm

PACKAGE = Path(pgm.__file__).parent
PATHS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(path):
    """Yield the dotted name of all that a file imports: anywhere in it, and for types too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {name: set(imported_by(path)) for name, path in PATHS.items()}


def test_no_files_import_one_another_in_a_circle():
    files = {
        name: {each if each in PATHS else each.rpartition(".")[0] for each in imported} & set(PATHS)
        for name, imported in IMPORTS.items()
    }
    assert sum(map(len, files.values())) > len(files)
    graphlib.TopologicalSorter(files).prepare()


def test_nothing_private_is_imported_from_a_dependency():
    private = {
        name
        for name in set().union(*IMPORTS.values())
        if not name.startswith(("pgm.", "__future__"))
        and ("._" in name or ".core." in f"{name}." or ".internals" in name)
    }
    assert not private
