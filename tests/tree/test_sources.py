"""Rules for the source tree that no compiler checks."""

import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGES = ["ir", "onnx", "tensorflow", "simplify", "partition", "lower", "quantize", "schedule", "emit"]
STAGES += ["int8", "check"]
# Each may include only itself and those before it. The files directly in compiler/ serve or drive all its stages.
LAYERS = ["support", "graph", "arch", "runtime", "rtl", "sim", *(f"compiler/{stage}" for stage in STAGES)]
LAYERS += ["compiler/report", "compiler/verify", "explore", "cli", "python"]
TOPS = {layer.split("/")[0] for layer in LAYERS}
SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".py", ".sv", ".tcl"}


def rank(path, loose_compiler_layer):
    if Path(path).parent == Path("compiler"):
        return LAYERS.index(loose_compiler_layer)
    (index,) = (index for index, layer in enumerate(LAYERS) if path.startswith(layer + "/"))
    return index


def sources(*patterns):
    paths = [path for top in TOPS for pattern in patterns for path in (ROOT / top).rglob(pattern)]
    assert len(paths) > 40
    return [(str(path.relative_to(ROOT)), path.read_text()) for path in paths]


def test_folders_depend_one_way():
    backward = [
        (path, header)
        for path, text in sources("*.h", "*.cpp")
        for header in re.findall(r'#include "(.*/.*)"', text)
        if rank(header, "compiler/ir") > rank(path, "compiler/check")
    ]
    assert backward == []


def test_what_builds_for_a_board_needs_no_large_library():
    for path, text in sources("*.h", "*.cpp"):
        libraries = set(re.findall(r"#include <(llvm|onnx|google/protobuf)/", text))
        assert not libraries or path.startswith("compiler/"), path
        assert "llvm" not in libraries or path.endswith(".cpp"), path


def test_passes_ask_for_capabilities_and_not_for_the_family():
    question = re.compile(r"is_extended\(|runs_on_tensil\(|accumulator_bits [!=]= 0|\bExtended\b(?! [a-z])")
    askers = [path for path, text in sources("*.h", "*.cpp", "*.sv") for _ in question.findall(text)]
    assert sorted(path for path in askers if not path.startswith("arch/")) == [
        "compiler/report/driver_notes.cpp",
        "runtime/loader/core_tables.cpp",
    ]


def test_no_folder_is_crowded():
    files = [path for top in [*TOPS, "tests"] for path in (ROOT / top).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in files)
    assert {folder: size for folder, size in sizes.items() if size > 28} == {}


def test_every_port_of_an_instance_is_named():
    assert [path for path, text in sources("*.sv") if re.search(r"[(,]\s*\.\*", text)] == []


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


def test_the_figures_in_the_readme_are_those_of_the_manual():
    assert subprocess.run([ROOT / "scripts/readme-figures", "--check"], check=False).returncode == 0


def test_every_link_in_the_manual_leads_somewhere():
    def prose(page):
        return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)

    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def is_sound(page, path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\(([^:#)]*)(?:#([^)]*))?\)", prose(page))]
    assert len(links) > 100
    assert [link for link in links if not is_sound(*link)] == []
