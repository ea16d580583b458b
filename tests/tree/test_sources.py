"""Rules for the source tree that no compiler checks."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGES = ["graph", "onnx", "tile", "quantize", "schedule", "emit"]
# Each may include only itself and those before it. The files directly in compiler/ serve or drive all its stages.
LAYERS = ["arch", "runtime", "rtl", "sim", *(f"compiler/{stage}" for stage in STAGES), "compiler/report"]
LAYERS += ["compiler/verify", "explore", "cli", "python"]


def rank(path, loose_compiler_layer):
    if Path(path).parent == Path("compiler"):
        return LAYERS.index(loose_compiler_layer)
    return next((index for index, layer in enumerate(LAYERS) if path.startswith(layer + "/")), 0)


def sources(pattern):
    paths = [path for top in {layer.split("/")[0] for layer in LAYERS} for path in (ROOT / top).rglob(pattern)]
    assert len(paths) > 100
    return [(str(path.relative_to(ROOT)), path.read_text()) for path in paths]


def test_folders_depend_one_way():
    backward = [
        (path, header)
        for path, text in sources("*.h") + sources("*.cpp")
        for header in re.findall(r'#include "(.*)"', text)
        if rank(header, "compiler/graph") > rank(path, "compiler/emit")
    ]
    assert backward == []


def test_no_two_classes_share_a_name():
    """The linker would silently give both the same destructor, and the same containers."""
    headers = defaultdict(list)
    for path, text in sources("*.h"):
        namespaces = []
        for keyword, name in re.findall(r"^(namespace|\}  // namespace|struct|class) ([\w:]+)(?= [{:]|$)", text, re.M):
            if keyword == "namespace":
                namespaces.append(name)
            elif keyword.startswith("}"):
                namespaces.pop()
            else:
                headers["::".join([*namespaces, name])].append(path)
    assert {name: paths for name, paths in headers.items() if len(paths) > 1} == {}
