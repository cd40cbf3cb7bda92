import ast

import pytest
from conftest import ROOT

PACKAGE = ROOT / "src/foveate"
SHARED = {"errors", "files", "frames", "progress", "scanpath", "tables", "workers"}
# Results draw themselves, so the layers may call `plots`, which in turn knows no model.
MAY_IMPORT = {
    "metrics": set(),
    "plots": set(),
    "gaze": {"plots"},
    "reading": {"gaze", "plots"},
    "documents": {"reading"},
    "study": {"gaze", "reading"},
    "server": {"documents", "gaze", "reading", "search", "study"},
    "search": {"metrics", "plots"},
}


@pytest.mark.parametrize("part", sorted(SHARED | set(MAY_IMPORT)))
def test_imports_run_one_way(part):
    files = [PACKAGE / f"{part}.py"] if part in SHARED else list((PACKAGE / part).rglob("*.py"))
    assert files
    imported = {
        node.module.split(".")[1]
        for file in files
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("foveate.")
    }
    assert imported <= SHARED | {part} | MAY_IMPORT.get(part, set())
