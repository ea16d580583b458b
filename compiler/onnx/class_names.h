#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace systola::onnx_import {

/// The classes that one entry of a model's metadata names, if it is such an entry: a list, or a dictionary by class
/// number, as JSON or as Python prints it. Ultralytics writes names = {0: 'person', 1: 'bicycle'}.
std::vector<std::string> class_names_in(std::string_view key, std::string_view value);

}  // namespace systola::onnx_import
