#pragma once

// Recognises the files that people hand over in place of an ONNX model.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace systola::onnx_import {

/// How much of its start tells what a file is.
inline constexpr size_t kHeadBytes = 512;

/// Refuses a file that cannot be read.
std::string read_head(const std::filesystem::path& path);

/// The same for a model. Also refuses a folder, and whatever else cannot be one.
std::string read_model_head(const std::filesystem::path& path);

void check_model_size(uintmax_t size_bytes, const std::string& name);

void refuse_if_lfs_pointer(std::string_view head, const std::string& name);

/// For a folder where a model should be.
[[noreturn]] void refuse_folder(const std::filesystem::path& path);

/// For a file that did not parse: says what it is instead, and how to get an ONNX model from it.
[[noreturn]] void refuse_foreign_file(std::string_view head, const std::filesystem::path& path);

}  // namespace systola::onnx_import
