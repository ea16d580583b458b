#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace systola {

/// Of the arrays in a file of numpy.savez or numpy.savez_compressed, in order.
std::vector<std::string> npz_names(const std::filesystem::path& path);

/// The array that has one of the `names`, or else the only one, or else the only one that `suits`. Refuses an archive
/// that leaves the choice open.
Tensor read_npz(const std::filesystem::path& path, const std::vector<std::string>& names,
                const std::function<bool(const Tensor&)>& suits);

}  // namespace systola
