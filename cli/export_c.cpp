#include <utility>

#include "arch/artifact_files.h"
#include "cli/support/command.h"
#include "cli/support/shared_options.h"
#include "runtime/loader/c_export.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr std::pair<const char*, const char*> kDriverSources[] = {
#include "driver_sources.inc"
};

class ExportC final : public Command {
 public:
  void declare(Options& options) override {
    declare_compiled_model(options, model_);
    declare_target_folder(options, target_);
    options.add("--name", "NAME", "The model's name in C, and that of its two files; the default is the .tmodel's",
                [this](const std::string& value) {
                  name_ = c_identifier(value);
                  if (name_ != value) refuse("\"{}\" cannot name a model in C; {} can", printable(value), name_);
                });
  }

  int run() override {
    if (name_.empty()) name_ = c_identifier(model_.stem().string());
    const CModel model = export_c(read_artifacts(model_), name_);
    FileSet files;
    for (const auto& [name, text] : kDriverSources) files.add(target_ / name, std::string_view(text));
    files.add(target_ / (name_ + ".h"), model.header);
    files.add(target_ / (name_ + ".c"), model.source);
    files.commit();
    say("Wrote {0}.h, {0}.c and the driver's sources to {1}.\nThe model needs {2} bytes of contiguous memory.\n", name_,
        escaped(target_.string()), with_commas(static_cast<int64_t>(model.memory_bytes)));
    if (model.host_steps > 0) {
      say("Your program must compute {}; {}.h says how.\n", counted(model.host_steps, "host step"), name_);
    }
    return 0;
  }

 private:
  std::filesystem::path model_;
  std::filesystem::path target_;
  std::string name_;
};

const Registration<ExportC> kRegistration("export-c", "Write a compiled model as C arrays, with the bare-metal driver");

}  // namespace
}  // namespace systola
