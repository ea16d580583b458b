#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/session/host_steps.h"
#include "runtime/session/host_work.h"
#include "runtime/session/port_codec.h"

namespace systola {

/// The host's work in one gap, with the moves beside its ports traced into routes. Its three steps give what
/// `unpack_ports`, `run_on_host` and `pack_ports` would, except that the values lack what no later step needs.
class HostPlan {
 public:
  HostPlan(HostWork work, const Architecture& arch);

  void unpack(const std::vector<Bytes>& stored, NamedTensors& values) const;
  void compute(NamedTensors& values) const;
  std::vector<Bytes> pack(const NamedTensors& values, std::map<std::string, Overflow>& overflows) const;

 private:
  HostWork work_;
  Architecture arch_;
  /// For each port that suits one.
  std::vector<std::optional<PortCodec>> output_codecs_;
  std::vector<std::optional<PortCodec>> input_codecs_;
};

}  // namespace systola
