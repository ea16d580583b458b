#include "support/escape.h"

#include <fmt/core.h>
#include <unistr.h>

#include <algorithm>
#include <cstdint>

namespace systola {
namespace {

std::string spelt_out(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("%{:02X}", static_cast<uint8_t>(byte));
  return text;
}

template <typename Replace>
std::string replace_controls(std::string_view text, Replace replace) {
  std::string safe;
  while (!text.empty()) {
    ucs4_t code = 0;
    const int length = u8_mbtoucr(&code, reinterpret_cast<const uint8_t*>(text.data()), text.size());
    const std::string_view character = text.substr(0, std::max(length, 1));
    if (length < 0) {
      safe += spelt_out(character);
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      safe += replace(character);
    } else {
      safe += character;
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

}  // namespace

std::string escaped(std::string_view text, std::string_view kept) {
  return replace_controls(text, [&](std::string_view control) {
    return kept.find(control) == std::string_view::npos ? spelt_out(control) : std::string(control);
  });
}

std::string blanked(std::string_view text) {
  return replace_controls(text, [](std::string_view /*control*/) { return ' '; });
}

}  // namespace systola
