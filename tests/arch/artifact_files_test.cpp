#include "arch/artifact_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <map>

#include "arch/isa/encoding.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace {

std::function<void()> after_each_rename;

}  // namespace

/// The linker sends calls of `rename` here, so that a test can strike between two renames.
extern "C" int __wrap_rename(const char* from, const char* to) {
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  if (after_each_rename) after_each_rename();
  return result;
}

namespace systola {
namespace {

namespace fs = std::filesystem;

Artifacts example() {
  Artifacts artifacts{"m", {}};
  artifacts.program = encode_program(Program(3, data_move(Flow::Dram0ToLocal, {}, {}, 1)), artifacts.arch);
  artifacts.constants = {{0, Bytes(32, 7)}};
  artifacts.inputs = {{"x:0", 0, 4}};
  artifacts.outputs = {{"\"é\\", 4, 2}};
  Metadata& metadata = artifacts.metadata.emplace();
  metadata.inputs = {{"x:0", ElementType::Uint8, {1, 3, 2, 2}}};
  metadata.outputs = {{"y", ElementType::Float16, {}}};
  metadata.steps = {HostStep{R"({"a": "// \" ,]"})"},
                    ProgramStep{{{"x:0", {1, 3, 2, 2}, 1, 0, {0.1F, 1e-30F, 3}}}, {{"\"é\\", {1, 9}, 1, 4}}}};
  metadata.layers = {{"first", "Conv+Relu", int64_t{1} << 40, 2, 3, 4}, {"second", "Add"}};
  metadata.ranges = {{1, 2}, {0, 1}};
  metadata.bus = {128, 100};
  metadata.macs = 5;
  metadata.estimated_cycles = 6;
  metadata.dram0_vectors = 7;
  metadata.dram1_vectors = 2;
  return artifacts;
}

class ArtifactFiles : public testing::Test {
 protected:
  void edit(const std::string& name, const std::string& from, const std::string& to) const {
    std::string text = read_text_file(folder_ / name);
    write_file(folder_ / name, text.replace(text.find(from), from.size(), to));
  }

  std::map<fs::path, Bytes> contents() const {
    std::map<fs::path, Bytes> files;
    for (const fs::path& path : fs::directory_iterator(folder_.path())) files[path] = read_file(path);
    return files;
  }

  ScratchFolder folder_;
  fs::path tmodel_ = write_artifacts(example(), folder_.path());
};

TEST_F(ArtifactFiles, ReadBackAsWritten) { EXPECT_EQ(read_artifacts(tmodel_), example()); }

TEST_F(ArtifactFiles, TheModelFileHasExactlyTheKeysOfTensilsDrivers) {
  EXPECT_EQ(read_text_file(tmodel_),
            R"({"name":"m","prog":{"file_name":"m.tprog","size":24},"consts":[{"file_name":"m.tdata","base":0,)"
            R"("size":2}],"inputs":[{"name":"x:0","base":0,"size":4}],"outputs":[{"name":"\"\u00e9\\","base":4,)"
            R"("size":2}],"arch":{"data_type":"FP16BP8","array_size":8,"dram0_depth":1048576,"dram1_depth":1048576,)"
            R"("local_depth":8192,"accumulator_depth":2048,"simd_registers_depth":1,"stride0_depth":8,)"
            R"("stride1_depth":8,"number_of_threads":1,"thread_queue_depth":8},"load_consts_to_local":false})");
}

TEST_F(ArtifactFiles, AModelWithoutConstantsStillHasOneVector) {
  Artifacts artifacts = example();
  artifacts.constants.clear();
  EXPECT_EQ(read_artifacts(write_artifacts(artifacts, folder_.path())).constants,
            (std::vector<Constants>{{0, Bytes(16)}}));
}

TEST_F(ArtifactFiles, MayBeReformattedRenamedAndLinked) {
  edit("m.tmodel", R"(,"load_consts_to_local":false)", ", // older files lack a key\r\n");
  edit("m.tmodel", "m.tdata", "C:\\\\out\\\\weights.bin");
  fs::rename(folder_ / "m.tdata", folder_ / "weights.bin");
  fs::rename(tmodel_, folder_ / "other.tmodel");
  const ScratchFolder elsewhere;
  fs::create_symlink(folder_ / "other.tmodel", elsewhere / "link.tmodel");
  EXPECT_EQ(read_artifacts(elsewhere / "link.tmodel"), example());
}

TEST_F(ArtifactFiles, EveryTruncatedFileIsRefusedByName) {
  for (const auto& file : contents()) {
    write_file(file.first, std::span(file.second).first(file.second.size() - 8));
    EXPECT_REFUSAL(read_artifacts(tmodel_), file.first.string());
    write_file(file.first, file.second);
  }
  fs::remove(folder_ / "m.tprog");
  EXPECT_REFUSAL(read_artifacts(tmodel_), "m.tprog, which is missing");
}

TEST_F(ArtifactFiles, ChangedContentsAreRefused) {
  write_file(folder_ / "m.tdata", Bytes(32, 8));
  EXPECT_REFUSAL(read_artifacts(tmodel_), "m.tdata does not match its checksum");
  write_artifacts(example(), folder_.path());
  write_file(folder_ / "m.tprog", Bytes(24));
  EXPECT_REFUSAL(read_artifacts(tmodel_), "m.tprog does not match its checksum");
  write_artifacts(example(), folder_.path());
  edit("m.tmodel", "8192", "8000");
  EXPECT_REFUSAL(read_artifacts(tmodel_), "m.tmodel does not match its checksum");
}

TEST_F(ArtifactFiles, DamagedOrNewerMetadataIsRefused) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"version\": 2", "\"version\": 3", "format version 3"},
      {"1:2 0:1 ", "1:2 0:2 ", "its ranges"},
      {"1:2 0:1 ", "2:2 0:1 ", "its ranges"},
      {"1:2 0:1 ", "1:2 0:", "ranges is damaged"},
      {"[1,9]", "[1,17]", "the port"},
      {"[1,9]", "[4000000000,4000000000,4000000000]", "elements that a tensor may"},
      {"\"channel_axis\": 1", "\"channel_axis\": 4", "the port"},
      {",3]}", "]}", "the port"},
      {"\"axi_width_bits\": 128", "\"axi_width_bits\": 0", "AXI width"},
  };
  for (const auto& change : edits) {
    write_artifacts(example(), folder_.path());
    edit("m.tmeta", change[0], change[1]);
    EXPECT_REFUSAL(read_artifacts(tmodel_), change[2]);
  }
}

TEST_F(ArtifactFiles, ArtifactsWithoutMetadataDropAnEarlierOne) {
  Artifacts artifacts = example();
  artifacts.metadata.reset();
  artifacts.inputs.push_back({"x:0", 10, 1});
  EXPECT_EQ(read_artifacts(write_artifacts(artifacts, folder_.path())), artifacts);
  edit("m.tmodel", "\"base\":10", "\"base\":3");
  EXPECT_REFUSAL(read_artifacts(tmodel_), "overlap");
}

TEST_F(ArtifactFiles, AFullDiskLeavesTheEarlierFilesAndNothingElse) {
  const auto before = contents();
  Artifacts larger = example();
  larger.constants[0].bytes.assign(32, 9);
  larger.program.resize(1 << 16);
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small = {1 << 15, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto in_place = refuses_with([&] { write_artifacts(larger, folder_.path()); }, "cannot write");
  const auto in_new_folder = refuses_with([&] { write_artifacts(larger, folder_ / "a/b"); }, "cannot write");
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_TRUE(in_place);
  EXPECT_TRUE(in_new_folder);
  EXPECT_EQ(contents(), before);
}

TEST_F(ArtifactFiles, AKillBeforeTheCommitLeavesTheEarlierFiles) {
  const auto write_and_die = [&] {
    Artifacts other = example();
    other.constants[0].bytes.assign(32, 9);
    FileSet files;
    add_artifacts(files, other, folder_.path());
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_artifacts(tmodel_), example());
}

TEST_F(ArtifactFiles, AKillBetweenTheRenamesLeavesTheNewFiles) {
  Artifacts other = example();
  other.constants[0].bytes.assign(32, 9);
  const auto write_and_die = [&] {
    setpgid(0, 0);
    after_each_rename = [group = getpid()] { kill(-group, SIGKILL); };
    write_artifacts(other, folder_.path());
  };
  // This waits for a pipe to close, and so for the child that renames too.
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_artifacts(tmodel_), other);
  EXPECT_EQ(contents().size(), 4);
}

TEST_F(ArtifactFiles, AKillOfTheChildThatRenamesLeavesTheNewFiles) {
  Artifacts other = example();
  other.constants[0].bytes.assign(32, 9);
  after_each_rename = [writer = getpid()] {
    if (getpid() != writer) std::raise(SIGKILL);
  };
  write_artifacts(other, folder_.path());
  after_each_rename = nullptr;
  EXPECT_EQ(read_artifacts(tmodel_), other);
}

TEST_F(ArtifactFiles, ARenameThatFailsIsReported) {
  FileSet files;
  files.add(folder_ / "first", "1");
  files.add(folder_ / "second", "2");
  fs::create_directory(folder_ / "second");
  EXPECT_REFUSAL(files.commit(), "cannot write", "second");
}

TEST_F(ArtifactFiles, AFolderInTheWayStopsTheWholeSet) {
  fs::remove(tmodel_);
  fs::create_directory(tmodel_);
  Artifacts other = example();
  other.constants[0].bytes.assign(32, 9);
  EXPECT_REFUSAL(write_artifacts(other, folder_.path()), "it is a folder");
  EXPECT_EQ(read_file(folder_ / "m.tdata"), Bytes(32, 7));
  EXPECT_REFUSAL(write_artifacts(other, folder_ / "m.tdata"), "it is a file");
}

TEST_F(ArtifactFiles, WritingFollowsALinkAndReadingHasALimit) {
  fs::create_symlink("m.tdata", folder_ / "link");
  write_file(folder_ / "link", "new");
  EXPECT_EQ(read_text_file(folder_ / "m.tdata"), "new");
  EXPECT_REFUSAL(read_file(folder_ / "link", 2), "longer than the 2 bytes");
}

TEST(ArtifactName, FollowsTensilsRule) {
  EXPECT_EQ(artifact_name("a.b/resnet20v2_cifar.onnx", "x.y/pynqz1.tarch"), "resnet20v2_cifar_onnx_pynqz1");
  EXPECT_EQ(artifact_name("café v1.2-a:b.onnx", "my-board.v2.tarch"), "caf_ v1_2_a:b_onnx_my-board");
}

TEST(ArtifactName, KeepsWhatIsNotAscii) {
  EXPECT_EQ(artifact_name("模型.onnx", "pynqz1"), "模型_onnx_pynqz1");
  EXPECT_EQ(artifact_name("型\u009b.onnx", "pynqz1"), "型%C2%9B_onnx_pynqz1");
}

TEST_F(ArtifactFiles, LoadWhenTheArchitecturesFileNameIsNotUtf8) {
  Artifacts artifacts = example();
  artifacts.name = artifact_name("m.onnx", "carte\xe9.tarch");
  EXPECT_EQ(read_artifacts(write_artifacts(artifacts, folder_.path())), artifacts);
}

}  // namespace
}  // namespace systola
