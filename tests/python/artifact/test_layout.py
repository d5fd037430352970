"""The loader's imports point one way, and only each framework's own folder knows that framework."""

import ast
import graphlib

from projects import HERE

LOADER = HERE.parents[1] / "backends/loader"
ORDER = [
    {"__init__"},
    {"platform", "search"},
    {"loop"},
    {"artifact"},
    {"skills", "servers"},
    {"model"},
    {"attach"},
    {"source"},
    {"commands", "adk", "langgraph"},
]
FRAMEWORKS = {"google": "adk", "langchain": "langgraph", "langgraph": "langgraph"}
MODULES = {
    path.relative_to(LOADER / "_runtime").with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in (LOADER / "_runtime").rglob("*.py")
}


def imports(node, *, typing_too):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif typing_too or getattr(getattr(child, "test", None), "id", "") != "TYPE_CHECKING":
            yield from imports(child, typing_too=typing_too)


def own_imports(module, **options):
    for node in imports(MODULES[module], **options):
        if getattr(node, "level", 0):
            target = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            yield target if target in MODULES else (*target, "__init__")


def rank(module):
    (found,) = [at for at, parts in enumerate(ORDER) if module[0] in parts]
    return found


def test_each_part_imports_only_those_below_it():
    upward = [
        (module, target)
        for module in MODULES
        for target in own_imports(module, typing_too=True)
        if target[0] != module[0] and rank(target) >= rank(module)
    ]
    assert upward == []


def test_no_modules_import_each_other():
    graph = {module: set(own_imports(module, typing_too=False)) for module in MODULES}

    assert set(graphlib.TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_only_its_adapter_imports_a_framework_and_only_by_public_names():
    for module, tree in MODULES.items():
        for node in imports(tree, typing_too=True):
            if getattr(node, "level", 0):
                continue
            for name in (
                [node.module] if hasattr(node, "module") else [it.name for it in node.names]
            ):
                framework = FRAMEWORKS.get(name.partition(".")[0].partition("_")[0])
                assert framework in (None, module[0]), (module, name)
                assert "._" not in name, (module, name)


def test_an_adapter_touches_private_attributes_only_in_its_internals():
    for module, tree in MODULES.items():
        if module[0] in FRAMEWORKS.values() and module[-1] != "internals":
            touched = [
                ast.unparse(node)
                for node in ast.walk(tree)
                if isinstance(node, ast.Attribute)
                and node.attr.startswith("_")
                and not node.attr.endswith("__")
                and ast.unparse(node.value) not in ("self", "super()", "made", "Adapter")
            ]
            assert touched == [], module
