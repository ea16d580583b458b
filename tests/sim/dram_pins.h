#pragma once

#include <fmt/core.h>

#include <string>

namespace systola {

/// The declarations of both DRAM ports, for the header of a test's own top. It ends in a comma.
inline std::string dram_pins(int width_bits) {
  std::string pins;
  for (const char* port : {"m_axi_dram0_", "m_axi_dram1_"}) {
    for (const char* channel : {"aw", "ar"}) {
      pins += fmt::format(R"(input {0}ready, output {0}valid, output [5:0] {0}id, output [31:0] {0}addr,
        output [7:0] {0}len, output [2:0] {0}size, output [1:0] {0}burst, {0}lock, output [3:0] {0}cache, {0}qos,
        output [2:0] {0}prot, )",
                          fmt::format("{}{}", port, channel));
    }
    pins += fmt::format(R"(input {0}wready, output {0}wvalid, {0}wlast, {0}bready, {0}rready, output [{1}:0] {0}wdata,
      output [{2}:0] {0}wstrb, input {0}bvalid, {0}rvalid, {0}rlast, input [5:0] {0}bid, {0}rid,
      input [1:0] {0}bresp, {0}rresp, input [{1}:0] {0}rdata, )",
                        port, width_bits - 1, width_bits / 8 - 1);
  }
  return pins;
}

}  // namespace systola
