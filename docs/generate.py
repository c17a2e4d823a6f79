"""Write docs/reference/ from the docstrings, the command's help and the saved models: make docs"""

import inspect
import json
import re
import zipfile
from collections import defaultdict
from pathlib import Path

import typer
from numpydoc.docscrape import NumpyDocString

import julei
from julei import storage
from julei.cli._app import app
from julei.storage._versions import current_version
from julei.tables.vectors._sentences import SentenceModel
from tests.storage import stored
from tests.test_surface import RESULTS

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs`. Edit the source, and not this page. -->"
FIELD_LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")


def exported(module=julei):
    """Yield each public class and function with the name under which users reach it, the shortest name last."""
    values = {name: getattr(module, name) for name in module.__all__}
    for inner in filter(inspect.ismodule, values.values()):
        yield from exported(inner)
    for name, value in values.items():
        if callable(value) and value.__module__.startswith("julei."):  # and not passed on from SciPy
            yield value, f"{module.__name__}.{name}"


def family(value):
    return value.__module__.split(".")[1]


def parsed(value):
    return NumpyDocString(inspect.getdoc(value) or "")


def markdown(lines):
    """Convert the little reStructuredText that the docstrings use, and fence their examples."""
    text = re.sub(r"^\.\. \[\w+\] ", "- ", "\n".join(lines), flags=re.MULTILINE)
    text = re.sub(r" ?\[\w+\]_", "", text).replace("``", "`")
    return re.sub(r"^>>> .*(\n.+)*", r"```python\n\g<0>\n```", text, flags=re.MULTILINE)


def field(entry):
    title = " ".join(filter(None, [entry.name and f"`{entry.name}`", entry.type and f"*{entry.type}*"]))
    return f"- {title}" + markdown([":" * bool(entry.desc), *entry.desc]).replace("\n", "\n  ").rstrip()


def signature(value, name):
    """Leave out the annotations, whose spelling depends on the versions of Python and NumPy."""
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    text = f"`{name}{inspect.Signature([p.replace(annotation=p.empty) for p in parameters])}`"
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def sections(value, links):
    doc = parsed(value)
    yield markdown(doc["Summary"])
    yield markdown(doc["Extended Summary"])
    bodies = {title: "\n".join(map(field, doc[title])) for title in FIELD_LISTS}
    bodies |= {title: markdown(doc[title]) for title in ("Warnings", "Notes", "Examples", "References")}
    bodies["See Also"] = "\n".join(
        "- "
        + ", ".join(links.get(name.removeprefix("julei."), f"`{name}`") for name, _ in names)
        + (f": {markdown([' '.join(words)])}" if words else "")
        for names, words in doc["See Also"]
    )
    yield from (f"**{title}**\n\n{body}" for title, body in bodies.items() if body)


def members(cls):
    """Yield the public methods and properties that julei defines and documents."""
    own = {name for base in cls.__mro__ if base.__module__.startswith("julei.") for name in vars(base)}
    for name in sorted(own):
        member = inspect.getattr_static(cls, name)
        is_property = isinstance(member, property) or hasattr(member, "attrname")  # cached ones too
        is_public = not re.fullmatch(r"_.*|set_\w+_request", name)
        if is_public and (is_property or inspect.isfunction(member)) and member.__doc__:
            yield name, member


def entry(value, name, links):
    yield f"## {value.__name__}"
    yield "" if value in RESULTS else signature(value, name)
    yield from sections(value, links)
    for member_name, member in members(value) if inspect.isclass(value) else ():
        yield f"### {value.__name__}.{member_name}"
        yield signature(member, member_name) if inspect.isfunction(member) else ""
        yield from sections(member, links)


def commands():
    yield "# Commands"
    for name, command in typer.main.get_command(app).commands.items():
        context = command.context_class(command, info_name=f"julei {name}", terminal_width=110)
        yield f"## julei {name}\n\n```text\n{command.get_help(context)}\n```"


def kinds():
    """List what the saved models of the current format hold. They have every kind but a sentence model."""
    found = defaultdict(set, {"encoding.sentence_model": {*SentenceModel.__annotations__}})

    def note(node):
        if isinstance(kind := node.get("$kind"), str):
            found[kind] |= node.keys() - {"$kind"}
            found[kind] |= {f"state.{name}" for name in node.get("state", ())}
        return node

    for path in (stored.FOLDER / str(current_version())).glob("*.julei"):
        with zipfile.ZipFile(path) as archive:
            json.loads(archive.read("julei.json"), object_hook=note)
    yield "# The format of a saved file"
    yield inspect.getdoc(storage).partition("\n\n")[2]
    yield "## Each kind, with its fields"
    yield "\n".join(
        f"- `{kind}`: {', '.join(sorted(found[kind] - {'state'})) or 'no fields'}" for kind in sorted(found)
    )


def pages():
    """Return the text of each page by its file's name."""
    names = dict(exported()) | {cls: cls.__name__ for cls in RESULTS}
    links, families = {}, defaultdict(list)
    for value, name in sorted(names.items(), key=lambda item: (item[0] in RESULTS, item[1])):
        links[name.removeprefix("julei.")] = link = (
            f"[`{value.__name__}`]({family(value)}.md#{value.__name__.lower()})"
        )
        links.setdefault(value.__name__, link)
        families[family(value)].append(value)
    index = [
        f"- {name}: {', '.join(links[names[v].removeprefix('julei.')] for v in own)}"
        for name, own in sorted(families.items())
    ]
    index += ["- [Commands and their options](commands.md)", "- [The format of a saved file](kinds.md)"]
    texts = {"README": ["# Reference", "\n".join(index)], "commands": commands(), "kinds": kinds()}
    for name, own in families.items():
        texts[name] = [f"# Reference: {name}", *(text for v in own for text in entry(v, names[v], links))]
    return {f"{name}.md": "\n\n".join(filter(None, [NOTICE, *text])) + "\n" for name, text in texts.items()}


if __name__ == "__main__":
    written = pages()
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for file_name, page in written.items():
        (FOLDER / file_name).write_text(page, encoding="utf-8")
