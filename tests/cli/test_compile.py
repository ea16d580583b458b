import json
import re
import resource
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

MACS = (3 * 28 - 2) ** 2 * 8 + (3 * 14 - 2) ** 2 * 8 * 16 + 784 * 10  # of the demo; taps on padding do not count
IRS = ["graph", "tiled", "machine", "schedule", "program"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def table_rows(text):
    return [re.split(r"\s{2,}", line) for line in text.splitlines() if "  " in line]


def number(cell):
    return int(cell.replace(",", ""))


@pytest.fixture
def pictures():
    np.save("x.npy", x := np.random.default_rng(1).random((4, 1, 28, 28), np.float32))
    return x


def test_takes_a_precision_that_the_core_has(systola, fashion):
    def digits(*arguments):
        tmodel = systola.compile(fashion, *arguments, arch="ultra96v2_int8")
        meta = json.loads(tmodel.with_suffix(".tmeta").read_text())
        assert "leave out --local-consts" in systola.refuses("profile", "-m", tmodel, "--local-consts")
        assert (meta["board"], meta["clock_mhz"]) == ("ultra96v2", 200)
        return {port["digits"] for step in meta["steps"] for port in step.get("inputs", [])}

    assert digits("--precision", "8") == {1} and digits("--precision", "16", "--board", "ultra96v2") == {2}
    systola.compile(fashion, "--precision", "16")
    assert "FP16BP8, of 16 bits" in systola.refuses("compile", "-a", "pynqz1", "-m", fashion, "--precision", "8")
    assert "above 0" in systola.refuses("compile", "-a", "pynqz1", "-m", fashion, "--max-error", "0")


def test_models_whose_names_differ_outside_ascii_keep_their_files(systola, relu):
    relu([1, 8]).with_suffix(".tmeta").unlink()
    for name in ["模型_v1", "分类_v1", "分类_v1", "模型_v1"]:
        Path(f"{name}.onnx").write_bytes(Path("model.onnx").read_bytes())
        systola("compile", "-a", "pynqz1", "-m", f"{name}.onnx", "-t", "out")
    sources = {path.stem: json.loads(path.read_text())["source"] for path in Path("out").glob("*.tmeta")}
    assert sources == {"___v1_onnx_pynqz1": "模型_v1.onnx", "分类_v1_onnx_pynqz1": "分类_v1.onnx"}

    Path("model.onnx").rename("___v1.onnx")
    assert "came from 模型_v1.onnx" in systola.refuses("compile", "-a", "pynqz1", "-m", "___v1.onnx", "-t", "out")

    for name in ["模型", "分类"]:
        Path(f"out/{name}.tmodel").write_bytes(Path("out/___v1_onnx_pynqz1.tmodel").read_bytes())
        systola("export-c", "-m", f"out/{name}.tmodel", "-t", "src")
    assert len(list(Path("src").glob("xe*.c"))) == 2


def test_the_demo_model_agrees_with_onnxruntime(systola, fashion, pictures):
    systola("emulate", "-m", systola.compile(fashion), "-i", "x.npy", "-o", "y.npy")
    (expected,) = onnxruntime.InferenceSession(fashion).run(None, {"image": pictures})
    assert np.load("y.npy").dtype == np.float32
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=0.05)


def test_files_have_tensils_names_and_the_same_bytes_each_time(systola, fashion, root):
    for target in ["a", "b/c"]:
        systola(
            *["compile", "-a", root / "arch/pynqz1.tarch", "-m", fashion, "-t", target],
            *["--write-graph", "--write-program-assembly", "true"],
        )
    files = files_in("a")
    assert files == files_in("b/c")
    assert set(files) == {f"fashion_onnx_pynqz1.{end}" for end in ["tmodel", "tprog", "tdata", "tmeta", "dot", "tasm"]}
    assert files["fashion_onnx_pynqz1.dot"].startswith(b"digraph")
    assert b"matmul" in files["fashion_onnx_pynqz1.tasm"]
    model = json.loads(files["fashion_onnx_pynqz1.tmodel"])
    assert model["arch"] == json.loads((root / "arch/pynqz1.tarch").read_text())
    assert model["prog"]["size"] == len(files[model["prog"]["file_name"]])
    assert [16 * entry["size"] for entry in model["consts"]] == [len(files["fashion_onnx_pynqz1.tdata"])]


def test_booleans_stand_alone_or_take_a_value(systola, fashion):
    def prints_summary(*words):
        return "frames a second" in systola("compile", *words, "-a", "pynqz1", "-m", fashion).stdout

    assert prints_summary("-s") and prints_summary("-s", "true") and prints_summary("--summary=True")
    assert not (prints_summary() or prints_summary("-s", "false") or prints_summary("--summary=false"))


def test_the_summary_gives_speed_at_the_clock_and_the_hosts_work(systola, fashion):
    text = systola("compile", "-a", "pynqz1", "-m", fashion, "-s", "--clock", "50").stdout
    cycles = json.loads(Path("fashion_onnx_pynqz1.tmeta").read_text())["estimated_cycles"]
    for words in [f"{cycles:,}", f"{50e6 / cycles:.1f} frames a second", f"{MACS:,}", "conv2", "Softmax"]:
        assert words in text


def test_the_tables_count_the_same_program(systola, fashion):
    def table(name):
        return table_rows(systola("compile", "-a", "pynqz1", "-m", fashion, f"--{name}-summary").stdout)[1:]

    kinds = {row[0]: row[1:] for row in table("instructions")}
    instructions = Path("fashion_onnx_pynqz1.tprog").stat().st_size // 8
    assert number(kinds["Total"][0]) == instructions
    assert sum(number(row[1]) for row in table("scheduler")) == instructions
    assert sum(number(row[7]) for row in table("scheduler")) == number(kinds["MatMul"][1])
    assert sum(number(row[2]) for row in table("layers")) == MACS
    assert sum(number(row[3]) for row in table("partitions")) == number(
        kinds["DataMove accumulator memory to local memory"][0]
    )
    assert sum(number(row[3]) for row in table("strides") if row[0] == "DRAM1") == number(
        kinds["DataMove DRAM1 to local memory"][1]
    )


@pytest.mark.parametrize("words", ["-v", *(f"--print-ir={ir}" for ir in IRS)])
def test_stages_can_be_shown(systola, fashion, words):
    def lines(*extra):
        return systola("compile", "-a", "pynqz1", "-m", fashion, *extra).stdout.count("\n")

    assert lines(words) >= lines() + 5


def test_outputs_cut_the_graph_and_shapes_set_the_batch(systola, fashion, pictures):
    tmodel = systola.compile(fashion, "-o", "logits:0,p1", "-i", "[2]", "--host-ops", "false")
    assert [entry["size"] for entry in json.loads(tmodel.read_text())["inputs"]] == [2 * 784]
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "a.npy,b.npy")
    assert (np.load("a.npy").shape, np.load("b.npy").shape) == ((4, 10), (4, 8, 14, 14))


@pytest.mark.parametrize("strategy", ["local-isolated", "local-consts", "local-vars-and-consts"])
def test_every_strategy_gives_the_same_results_run_after_run(systola, fashion, pictures, strategy):
    systola("emulate", "-m", systola.compile(fashion), "-i", "x.npy", "-o", "expected.npy")
    tmodel = systola.compile(fashion, "--strategy", strategy)
    assert json.loads(tmodel.read_text())["load_consts_to_local"] == ("consts" in strategy)
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "y.npy", "--threads", "1")
    np.testing.assert_array_equal(np.load("y.npy"), np.load("expected.npy"))
    if "consts" in strategy:
        assert "--local-consts" in systola.refuses("emulate", "-m", tmodel, "-i", "x.npy", "--local-consts", "false")


def test_invoked_as_tensil_it_tunes_for_tensil(systola, tensil, fashion):
    def artifacts(program, *words):
        return files_in(program.compile(fashion, *words).parent)

    assert artifacts(tensil) == artifacts(systola, "--tune", "tensil") != artifacts(systola)
    assert artifacts(tensil, "--tune", "systola") == artifacts(systola)


def test_what_cannot_be_honoured_is_said(tensil, fashion, root):
    arch = json.loads((root / "arch/pynqz1.tarch").read_text()) | {"number_of_threads": 2, "data_type": "FP32BP16"}
    Path("two.tarch").write_text(json.dumps(arch))
    warnings = tensil("compile", "-a", "two.tarch", "-m", fashion).stderr
    assert "number_of_threads" in warnings and "only FP16BP8" in warnings
    assert "number_of_threads" in tensil.refuses("rtl", "-a", "two.tarch")


def test_a_failed_compile_leaves_nothing_and_a_full_disk_keeps_earlier_files(systola, fashion):
    command = ["compile", "-a", "pynqz1", "-m", fashion, "-t", "out", "--write-graph"]
    assert "Softmax" in systola.refuses(*command, "--host-ops", "false")
    assert not Path("out").exists()
    systola(*command)
    before = files_in("out")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    assert "cannot write" in systola.refuses(*command, "-i", "[3]", preexec_fn=limit_file_size)
    assert files_in("out") == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compyle", "did you mean compile?"),
        ("compile -a pynqz1", "--model is required"),
        ("compile -a pynqz1 --modle m.onnx", "did you mean --model?"),
        ("compile -s perhaps", "must be true or false"),
        ("compile --strategy local", "must be one of local-isolated"),
        ("rtl -a pynqz1 -d 48", "must be 32, 64, 128"),
        ("emulate -m m.tmodel -i a.npy -r 0", "from 1 to"),
    ],
)
def test_a_wrong_command_line_has_its_own_status(systola, words, message):
    assert message in systola.refuses(*words.split(), status=2)


@pytest.mark.parametrize("key", ["dram0_depth", "dram1_depth"])
def test_the_8_bit_core_names_a_dram_that_is_too_shallow(systola, fashion, root, key):
    arch = json.loads((root / "arch/pynqz1_int8.tarch").read_text())
    Path("small.tarch").write_text(json.dumps(arch | {key: 1024}))
    message = systola.refuses("compile", "-a", "small.tarch", "-m", fashion)
    needed = re.search(rf"need (\d+) vectors of DRAM., but {key} is 1024", message)[1]
    Path("small.tarch").write_text(json.dumps(arch | {key: int(needed)}))
    systola.compile(fashion, arch="small.tarch")


def test_speaks_of_tensil_only_where_its_drivers_could_run(systola, fashion):
    for preset in ["pynqz1", "pynqz1_ext", "pynqz1_int8"]:
        said = systola("compile", "-a", preset, "-m", fashion, "-s").stdout
        assert "The host runs Softmax after the array." in said and ("Tensil" in said) == (preset == "pynqz1")
    assert "data type INT8" in systola("compile", "-a", "pynqz1_int8", "-m", fashion, "--tune", "tensil").stderr
