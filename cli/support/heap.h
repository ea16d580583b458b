#pragma once

#include <filesystem>

namespace systola {

/// Sets up the process's allocator to compile this model. Each stage frees a copy of the weights and makes another, and
/// faulting all those in page by page would take a third of a large model's compile.
void prepare_heap(const std::filesystem::path& model);

}  // namespace systola
