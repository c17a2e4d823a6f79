"""Find every template in the package. `python -m tests.translations` adds the new ones to zh.po, and drops the old.

A template is an argument of `Message` or `InputError`, or of any function whose parameter is named `template`. It may
be given by a name, or be picked from a list or dict, of the same file.
"""

import ast
from pathlib import Path
from typing import get_args

import polib
from jinja2 import Environment
from jinja2.ext import extract_from_ast

from julei._catalog import METHODS, METRICS
from julei.report._indices import EVIDENCE, EXTERNAL, INTERNAL
from julei.tables.encode._plan import Role
from julei.tables.encode._scaling import SCALED

PACKAGE = Path(__file__).parents[1] / "src/julei"
CATALOG = PACKAGE / "_messages/zh.po"


def declared():
    """Yield the templates of the tables that other files read."""
    from julei.analysis.selection import _candidates, _score, _search

    yield from (method.title for method in METHODS.values())
    yield from (text for metric in METRICS.values() for text in (metric.title, metric.unit))
    yield from (text for index in (INTERNAL | EXTERNAL).values() for text in (index.name, index.meaning))
    yield from (*EVIDENCE, *EVIDENCE.values(), *get_args(Role), *SCALED.values())
    for module in (_candidates, _score, _search):
        yield from (text for name, text in vars(module).items() if name.endswith("RULE"))


def constants(node, scopes):
    """Yield the texts that an expression may stand for."""
    match node:
        case ast.Constant(str(text)):
            parts = []
            yield text
        case ast.JoinedStr() | ast.BinOp():
            raise AssertionError(f"{ast.unparse(node)} is put together, so it can't be translated.")
        case ast.Name(name):
            parts = next(filter(None, (list(assigned(name, scope)) for scope in scopes)), [])
        case ast.IfExp(_, first, second):
            parts = [first, second]
        case ast.List(parts) | ast.Tuple(parts) | ast.Dict(_, parts):
            pass
        case ast.Subscript(table) | ast.Call(ast.Name("_graded"), [table, _]):
            parts = [table]
        case ast.Call(ast.Attribute(table, "get"), [_, *default]):
            parts = [table, *default]
        case _:
            parts = []
    for part in parts:
        yield from constants(part, scopes)


def assigned(name, scope):
    for node in scope.body if isinstance(scope, ast.Module) else ast.walk(scope):
        if isinstance(node, ast.AugAssign) and getattr(node.target, "id", None) == name:
            yield ast.BinOp(node.target, node.op, node.value)
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            is_paired = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            pairs = zip(target.elts, value.elts, strict=False) if is_paired else [(target, value)]
            yield from (each for own, each in pairs if getattr(own, "id", None) == name)


def in_python(node, positions, scopes):
    match node:
        case ast.FunctionDef():
            scopes = [node, *scopes]
        case ast.Call(ast.Name("map"), [ast.Name("phrase"), texts]):
            yield from constants(texts, scopes)
        case ast.Call(ast.Name(name), arguments) if name in positions:
            yield from constants(arguments[positions[name]], scopes)
    for child in ast.iter_child_nodes(node):
        yield from in_python(child, positions, scopes)


def template_positions(tree):
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    parameters = {each.name: [p.arg for p in each.args.posonlyargs + each.args.args] for each in functions}
    return {name: names.index("template") for name, names in parameters.items() if "template" in names}


def templates():
    """Return each template, with the first file that has it."""
    trees = {path: ast.parse(path.read_text("utf-8")) for path in sorted(PACKAGE.rglob("*.py"))}
    own = {path: template_positions(tree) for path, tree in trees.items()}
    shared = {"Message": 1, "InputError": 0, "NoRowsError": 0}
    shared |= {name: at for each in own.values() for name, at in each.items() if name[0] != "_"}
    found = {}
    for path, tree in trees.items():
        if path.name == "_message.py":  # whose options are put together, and have no words
            tree.body = [node for node in tree.body if getattr(node, "name", "") != "option"]
        for text in in_python(tree, shared | own[path], [tree]):
            found.setdefault(text, path.name)
    for path in sorted(PACKAGE.rglob("*.html")):
        for _, _, texts in extract_from_ast(Environment().parse(path.read_text("utf-8")), ["phrase"]):
            found.setdefault(texts[0] if isinstance(texts, tuple) else texts, path.name)
    for text in declared():
        found.setdefault(text, "declarations")
    return {text: file for text, file in found.items() if text}


def read_catalog():
    return polib.pofile(CATALOG.read_text("utf-8"), wrapwidth=0)


if __name__ == "__main__":
    catalog = read_catalog()
    known = {entry.msgid: entry.msgstr for entry in catalog}
    catalog[:] = [polib.POEntry(msgid=text, msgstr=known.get(text, "")) for text in templates()]
    catalog.save(CATALOG, newline="\n")
    print(
        f"{len(catalog.untranslated_entries())} of the {len(catalog)} entries of {CATALOG.name} lack a translation."
    )
