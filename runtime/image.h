#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/image_options.h"
#include "graph/tensor.h"

namespace systola {

/// Whether the extension is that of a PNG or JPEG.
bool is_image_file(const std::filesystem::path& path);

/// A PNG or JPEG as one picture of an input of that type, which may have its 1, 3 or 4 channels first or last.
/// `origin` names the bytes in refusals.
Tensor decode_image(std::span<const uint8_t> bytes, const TensorType& type, const ImageOptions& options,
                    const std::string& origin);

}  // namespace systola
