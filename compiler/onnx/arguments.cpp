#include <algorithm>

#include "compiler/onnx/import.h"
#include "runtime/io/npy.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

[[noreturn]] void refuse_shapes(std::string_view text, std::string_view cause) {
  refuse("-i '{}': {}; write it like \"image [1,224,224,3], state [1,8]\", or \"[4]\" for a batch of four",
         printable(text), cause);
}

std::vector<std::optional<int64_t>> parse_sizes(std::string_view list, std::string_view text) {
  std::vector<std::optional<int64_t>> sizes;
  if (trim(list).empty()) return sizes;
  for (const std::string_view piece : split(list, ',')) {
    const std::optional<int64_t> size = parse_integer(piece);
    if (!trim(piece).empty() && size.value_or(0) < 1) {
      refuse_shapes(text, fmt::format("'{}' is not a positive whole number", printable(trim(piece))));
    }
    sizes.push_back(size);
  }
  return sizes;
}

/// The bracket that ends the first shape. A name may hold brackets too, but no comma follows those.
size_t find_shape_end(std::string_view text) {
  size_t close = text.find(']');
  while (close != std::string_view::npos) {
    const size_t next = text.find_first_not_of(" \t\r\n", close + 1);
    if (next == std::string_view::npos || text[next] == ',') break;
    close = text.find(']', next);
  }
  return close;
}

}  // namespace

std::pair<std::string, Tensor> parse_pinned_input(std::string_view text) {
  const size_t equals = std::min(text.find('='), text.size());
  std::string name(trim(text.substr(0, equals)));
  std::string_view value = trim(text.substr(std::min(equals + 1, text.size())));
  if (value.ends_with(".npy")) return {std::move(name), read_npy(value)};
  const bool is_list = value.starts_with('[') && value.ends_with(']');
  Tensor tensor;
  for (const std::string_view entry : is_list ? split(value.substr(1, value.size() - 2), ',') : std::vector{value}) {
    const std::string_view number = trim(entry) == "true" ? "1" : trim(entry) == "false" ? "0" : entry;
    const std::optional<double> real = parse_real(number);
    if (!real) {
      refuse(
          "--pin '{}': write NAME=VALUE, where the value is a number, true, false, a list such as [2,3], or a .npy "
          "file",
          printable(text));
    }
    tensor.floats.push_back(static_cast<float>(*real));
    if (const std::optional<int64_t> integer = parse_integer(number)) tensor.integers.push_back(*integer);
  }
  if (is_list) tensor.shape = {std::ssize(tensor.floats)};
  if (tensor.integers.size() == tensor.floats.size()) tensor.element = ElementType::Int64;
  is_floating(tensor.element) ? tensor.integers.clear() : tensor.floats.clear();
  return {std::move(name), std::move(tensor)};
}

InputShapes parse_input_shapes(std::string_view text) {
  InputShapes shapes;
  for (std::string_view rest = trim(text); !rest.empty();) {
    const size_t close = find_shape_end(rest);
    const size_t open = rest.rfind('[', close);
    if (close == std::string_view::npos || open == std::string_view::npos) {
      refuse_shapes(text, "every shape needs its square brackets");
    }
    const std::string name(trim(rest.substr(0, open)));
    if (!shapes.emplace(name, parse_sizes(rest.substr(open + 1, close - open - 1), text)).second) {
      refuse_shapes(text,
                    name.empty() ? "two shapes have no name" : fmt::format("'{}' has two shapes", printable(name)));
    }
    rest = trim(rest.substr(close + 1));
    if (!rest.empty()) rest = trim(rest.substr(1));
  }
  return shapes;
}

}  // namespace systola
