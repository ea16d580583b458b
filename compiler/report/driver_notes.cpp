#include "compiler/report/driver_notes.h"

#include <algorithm>

#include "arch/target.h"
#include "support/error.h"

namespace systola {

std::vector<std::string> driver_notes(const Artifacts& artifacts, Tune tune) {
  constexpr size_t kMostEntriesInC = 4;
  const Architecture& arch = artifacts.arch;
  std::vector<std::string> notes;
  if (arch.number_of_threads > 1) {
    notes.push_back(fmt::format("number_of_threads is {}, but programs use one thread, since no hardware runs more",
                                arch.number_of_threads));
  }
  if (tune != Tune::Tensil) return notes;
  if (!Target(arch).runs_on_tensil()) {
    notes.push_back(fmt::format("Tensil's hardware and drivers cannot run this architecture, since it has {}",
                                arch.data_type == DataType::Int8 ? "the data type INT8" : "accumulator_bits"));
  } else if (arch.data_type != DataType::Fp16Bp8) {
    notes.push_back(fmt::format("Tensil's drivers run only FP16BP8, not {}; use `systola run`", arch.format().name));
  } else if (std::max(artifacts.inputs.size(), artifacts.outputs.size()) > kMostEntriesInC) {
    notes.push_back(
        fmt::format("Tensil's C driver takes at most {} inputs and as many outputs, and this model has {} and {}; use "
                    "its Python driver or `systola run`",
                    kMostEntriesInC, artifacts.inputs.size(), artifacts.outputs.size()));
  }
  return notes;
}

}  // namespace systola
