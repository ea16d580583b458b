#include "arch/artifact_files.h"

#include <algorithm>
#include <cctype>

#include "arch/architecture_file.h"
#include "arch/artifacts/metadata_file.h"
#include "arch/artifacts/model_file.h"
#include "arch/artifacts/validate_artifacts.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargestModelFileBytes = 16 << 20;
constexpr int64_t kLargestMetadataBytes = 512 << 20;

bool is_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

/// The model's sum leaves out names, so that the files can be renamed and the .tmodel reformatted.
std::map<std::string, uint32_t> checksums_of(ModelFile file, const Bytes& program,
                                             const std::vector<Constants>& constants) {
  file.name.clear();
  file.program_file_name.clear();
  for (ConstantsEntry& entry : file.constants) entry.file_name.clear();
  uint32_t constants_sum = 0;
  for (const Constants& block : constants) constants_sum = crc32_of(block.bytes, constants_sum);
  return {{"model", crc32_of(bytes_of(print_model_file(file)))},
          {"program", crc32_of(program)},
          {"constants", constants_sum}};
}

/// Tensil once wrote the compiler's target folder into these names; its drivers look beside the .tmodel.
fs::path beside(const fs::path& tmodel, const std::string& file_name) {
  return tmodel.parent_path() / file_name.substr(file_name.find_last_of("/\\") + 1);
}

Bytes read_part(const fs::path& tmodel, const std::string& file_name, int64_t size_bytes) {
  const fs::path path = beside(tmodel, file_name);
  if (!is_present(path)) {
    refuse("{} needs {}, which is missing; keep the files of one compile in one folder", escaped(tmodel.string()),
           escaped(path.string()));
  }
  Bytes bytes = read_file(path);
  if (std::ssize(bytes) != size_bytes) {
    refuse("{} has {} bytes, but {} expects {}: it is {}. Copy it again, or compile the model again",
           escaped(path.string()), bytes.size(), escaped(tmodel.filename().string()), size_bytes,
           std::ssize(bytes) < size_bytes ? "truncated, or from another compile" : "from another compile");
  }
  return bytes;
}

std::optional<Metadata> read_metadata(const fs::path& tmodel, const ModelFile& file, const Artifacts& artifacts) {
  fs::path path = fs::path(tmodel).replace_extension(".tmeta");
  if (!is_present(path)) path = beside(tmodel, file.program_file_name).replace_extension(".tmeta");
  if (!is_present(path) && file.programs > 1) {
    refuse(
        "{} has host steps between its {} programs, and needs {}, which is missing; keep the files of one compile in "
        "one folder",
        escaped(tmodel.string()), file.programs, escaped(path.string()));
  }
  if (!is_present(path)) return std::nullopt;

  MetadataFile found = parse_metadata(text_of(read_file(path, kLargestMetadataBytes)), escaped(path.string()));
  const std::map<std::string, std::string> file_names = {
      {"model", escaped(tmodel.filename().string())},
      {"program", file.program_file_name},
      {"constants", file.constants.empty() ? "the constants" : file.constants.front().file_name}};
  for (const auto& [role, sum] : checksums_of(file, artifacts.program, artifacts.constants)) {
    if (found.checksums.contains(role) && found.checksums[role] == sum) continue;
    refuse(
        "{} does not match its checksum in {}: it was changed, or comes from another compile. Compile the model "
        "again, or delete the .tmeta if another compiler wrote the other files",
        file_names.at(role), escaped(path.string()));
  }
  return std::move(found.metadata);
}

/// A link to a .tmodel stands for the whole set, unless the other files are linked beside it too.
fs::path home_of(const fs::path& tmodel, const ModelFile& file) {
  std::error_code error;
  const bool follow = fs::is_symlink(tmodel, error) && !is_present(beside(tmodel, file.program_file_name));
  return follow ? fs::weakly_canonical(tmodel, error) : tmodel;
}

bool is_plain(unsigned char byte) { return byte < 0x80 && std::isalnum(byte) != 0; }

std::string name_for(const fs::path& model, const fs::path& architecture, bool keeps_script) {
  std::string name;
  for (const char letter : normalize_text(model.filename().string())) {
    const auto byte = static_cast<uint8_t>(letter);
    if (byte >= 0x80 ? keeps_script : is_plain(byte) || std::isspace(byte) != 0 || letter == ':') {
      name += letter;
    } else if (!is_utf8_continuation(letter)) {  // one underscore for a character, however many bytes it takes
      name += '_';
    }
  }
  return escaped(name + "_" + architecture_name(architecture));
}

std::string source_of(const fs::path& model) { return escaped(normalize_text(model.filename().string())); }

/// The model that a .tmeta came from. One that is missing, damaged or from an older release does not tell.
std::string recorded_source(const fs::path& tmeta) try {
  if (!is_present(tmeta)) return "";
  return parse_metadata(text_of(read_file(tmeta, kLargestMetadataBytes)), escaped(tmeta.string())).source;
} catch (const UserError&) {
  return "";
}

}  // namespace

std::string artifact_name(const fs::path& model, const fs::path& architecture) {
  // Tensil's rule would leave nothing but underscores of a name in another script, and so give many models one name.
  return name_for(model, architecture, std::ranges::none_of(model.stem().string(), is_plain));
}

std::string artifact_name_in_script(const fs::path& model, const fs::path& architecture) {
  return name_for(model, architecture, true);
}

std::string unclaimed_artifact_name(const fs::path& model, const fs::path& architecture, const fs::path& folder) {
  const std::string source = source_of(model);
  std::string in_script = artifact_name_in_script(model, architecture);
  std::string usual = artifact_name(model, architecture);
  const std::string script_owner = recorded_source(folder / (in_script + ".tmeta"));
  if (script_owner == source) return in_script;
  const auto is_free = [&](const std::string& owner) {
    return owner.empty() ||
           artifact_name_in_script(owner, architecture) == artifact_name_in_script(source, architecture);
  };
  if (is_free(usual == in_script ? script_owner : recorded_source(folder / (usual + ".tmeta")))) return usual;
  if (is_free(script_owner)) return in_script;
  refuse(
      "{} came from {}, and would be replaced. Rename {}, give another folder with -t, or delete that compile's files",
      escaped((folder / (in_script + ".tmodel")).string()), printable(script_owner), source);
}

Artifacts read_artifacts(const fs::path& tmodel) {
  if (extension_of(tmodel) == ".onnx") {
    refuse("{} is not compiled yet; run `systola compile` on it, and name the .tmodel that it writes",
           escaped(tmodel.string()));
  }
  const ModelFile file = parse_model_file(text_of(read_file(tmodel, kLargestModelFileBytes)), escaped(tmodel.string()));
  const fs::path home = home_of(tmodel, file);

  Artifacts artifacts{file.name, file.arch, read_part(home, file.program_file_name, file.program_size_bytes)};
  for (const ConstantsEntry& entry : file.constants) {
    artifacts.constants.push_back(
        {entry.base, read_part(home, entry.file_name, entry.size * file.arch.vector_bytes())});
  }
  artifacts.inputs = file.inputs;
  artifacts.outputs = file.outputs;
  artifacts.load_consts_to_local = file.load_consts_to_local;
  artifacts.metadata = read_metadata(home, file, artifacts);
  try {
    validate_artifacts(artifacts);
  } catch (const UserError& error) {
    refuse("{} cannot run: {}", escaped(tmodel.string()), error.what());
  }
  return artifacts;
}

fs::path add_artifacts(FileSet& files, const Artifacts& artifacts, const fs::path& folder, const fs::path& model) {
  const std::string& name = artifacts.name;
  SYSTOLA_CHECK(!name.empty(), "artifacts need a name to be written");
  // Tensil's C driver wants one constants entry that is not empty.
  const bool has_constants = std::ranges::any_of(artifacts.constants, [](auto& block) { return !block.bytes.empty(); });
  const std::vector<Constants> filler = {{0, Bytes(artifacts.arch.vector_bytes())}};
  const std::vector<Constants>& constants = has_constants ? artifacts.constants : filler;

  ModelFile file{name, name + ".tprog", std::ssize(artifacts.program), {}, artifacts.inputs, artifacts.outputs};
  file.arch = artifacts.arch;
  file.load_consts_to_local = artifacts.load_consts_to_local;
  if (artifacts.metadata) file.programs = artifacts.metadata->program_count();
  for (const Constants& block : constants) {
    const std::string suffix = file.constants.empty() ? "" : fmt::format("_{}", file.constants.size());
    file.constants.push_back(
        {name + suffix + ".tdata", block.base, std::ssize(block.bytes) / file.arch.vector_bytes()});
  }

  // The checksums land first, so that a set which a power cut leaves half renamed is refused and never run.
  if (artifacts.metadata) {
    const std::string text =
        print_metadata({*artifacts.metadata, checksums_of(file, artifacts.program, constants), source_of(model)});
    if (std::ssize(text) > kLargestMetadataBytes) {
      refuse(
          "the host's constants would make a .tmeta of {} bytes, and the most is {}; export the model without its "
          "largest table, or use a smaller model",
          with_commas(std::ssize(text)), with_commas(kLargestMetadataBytes));
    }
    files.add(folder / (name + ".tmeta"), text);
  }
  for (size_t i = 0; i < constants.size(); ++i) files.add(folder / file.constants[i].file_name, constants[i].bytes);
  files.add(folder / file.program_file_name, artifacts.program);
  fs::path tmodel = folder / (name + ".tmodel");
  files.add(tmodel, print_model_file(file));
  return tmodel;
}

fs::path write_artifacts(const Artifacts& artifacts, const fs::path& folder, const fs::path& model) {
  FileSet files;
  fs::path tmodel = add_artifacts(files, artifacts, folder, model);
  files.commit();
  std::error_code error;
  if (!artifacts.metadata) fs::remove(folder / (artifacts.name + ".tmeta"), error);
  return tmodel;
}

}  // namespace systola
