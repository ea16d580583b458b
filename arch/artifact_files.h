#pragma once

#include <filesystem>
#include <string>

#include "arch/artifacts.h"
#include "support/files.h"

namespace systola {

/// Tensil's name for the artifacts of a model and an architecture, such as "resnet20v2_cifar_onnx_pynqz1".
std::string artifact_name(const std::filesystem::path& model, const std::filesystem::path& architecture);

/// The same, but every character outside ASCII stays, where Tensil's has an underscore.
std::string artifact_name_in_script(const std::filesystem::path& model, const std::filesystem::path& architecture);

/// Tensil's name, unless the folder has artifacts of that name from a model whose own differs outside ASCII. Then it is
/// the name in the model's script, or a refusal if that is taken too.
std::string unclaimed_artifact_name(const std::filesystem::path& model, const std::filesystem::path& architecture,
                                    const std::filesystem::path& folder);

/// Reads a .tmodel and the files beside it. Refuses any that is truncated or belongs to another compile.
Artifacts read_artifacts(const std::filesystem::path& tmodel);

/// Writes all files or none, named after `artifacts.name`, and gives the path of the .tmodel. The .tmeta records
/// the file name of `model`, for unclaimed_artifact_name.
std::filesystem::path write_artifacts(const Artifacts& artifacts, const std::filesystem::path& folder,
                                      const std::filesystem::path& model = {});

/// The same as part of a larger set, which the caller commits.
std::filesystem::path add_artifacts(FileSet& files, const Artifacts& artifacts, const std::filesystem::path& folder,
                                    const std::filesystem::path& model = {});

}  // namespace systola
