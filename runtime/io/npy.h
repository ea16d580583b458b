#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "graph/tensor.h"
#include "support/integers.h"

namespace systola {

/// Reads NumPy's format, with any real or integer type, either byte order, and C or Fortran order.
/// `origin` names the bytes in refusals.
Tensor parse_npy(std::span<const uint8_t> bytes, const std::string& origin);
Tensor read_npy(const std::filesystem::path& path);

/// Whether the array has elements, and they are real numbers.
bool holds_numbers(std::span<const uint8_t> bytes, const std::string& origin);

/// Also takes an array without elements, as an output may be whose size depends on the data. That gives an empty list.
Tensor read_npy_or_empty(const std::filesystem::path& path);

/// The bytes of a .npy file of the tensor's own element type.
Bytes encode_npy(const Tensor& tensor);

}  // namespace systola
