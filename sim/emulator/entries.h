#pragma once

// A .tmodel's entries in a simulated DRAM bank that starts at `bank_address`.

#include <cstdint>
#include <vector>

#include "arch/artifacts.h"
#include "sim/sparse_memory.h"
#include "support/error.h"

namespace systola {

inline void write_constants(SparseMemory& memory, uint64_t bank_address, const Artifacts& artifacts) {
  for (const Constants& constants : artifacts.constants) {
    memory.write(bank_address + constants.base * artifacts.arch.vector_bytes(), constants.bytes);
  }
}

inline void write_entries(SparseMemory& memory, uint64_t bank_address, const std::vector<Region>& entries,
                          int vector_bytes, const std::vector<Bytes>& contents) {
  SYSTOLA_CHECK(contents.size() == entries.size(), "{} inputs for {} entries", contents.size(), entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    SYSTOLA_CHECK(std::ssize(contents[i]) == entries[i].size * vector_bytes, "{} bytes for the {} vectors of input {}",
                  contents[i].size(), entries[i].size, entries[i].name);
    memory.write(bank_address + entries[i].base * vector_bytes, contents[i]);
  }
}

inline std::vector<Bytes> read_entries(const SparseMemory& memory, uint64_t bank_address,
                                       const std::vector<Region>& entries, int vector_bytes) {
  std::vector<Bytes> contents;
  contents.reserve(entries.size());
  for (const Region& entry : entries) {
    contents.push_back(memory.read(bank_address + entry.base * vector_bytes, entry.size * vector_bytes));
  }
  return contents;
}

}  // namespace systola
