"""The shape of the source: small folders, distinct names, no cycles, and messages that stay data."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in SOURCE.rglob("*.py")
}


def nodes(kind):
    return [
        (name, node) for name, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, kind)
    ]


def test_no_folder_has_over_twenty_files():
    sizes = Counter(path.parent for path in SOURCE.rglob("*.py"))
    assert [folder for folder, size in sizes.items() if size > 20] == []


def test_no_two_classes_share_a_name():
    peers = {
        ("julei.hdbscan._estimator", "HDBSCAN"),
        ("julei.hdbscan.plots", "CondensedTree"),
    }  # the package's own
    counts = Counter(
        node.name.lstrip("_") for name, node in nodes(ast.ClassDef) if (name, node.name) not in peers
    )
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_module_imports_itself_through_others():
    """Imports within functions, and those for type checking, count too."""
    imports = {name: set() for name in MODULES}
    for name, node in nodes(ast.ImportFrom):
        for alias in node.names:
            inner = f"{node.module}.{alias.name}"
            imports[name] |= {inner if inner in MODULES else node.module} & MODULES.keys()
    imports["julei"] = set()  # which imports its names on first use
    assert set(TopologicalSorter(imports).static_order()) == MODULES.keys()


def test_a_template_is_never_made_from_a_users_text():
    places = {"InputError": 0, "NoRowsError": 0, "Message": 1}
    formatted = [
        (name, node.lineno)
        for name, node in nodes(ast.Call)
        if (place := places.get(getattr(node.func, "id", None))) is not None
        if isinstance(node.args[place], ast.JoinedStr) and not name.startswith("julei._messages")
    ]
    assert formatted == []
