// The quick share of fuzzing, with any compiler: damages each target's seeds at random. Usage: mutate SEEDS [SEED]

#include <fmt/core.h>

#include <random>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "tests/fuzz/targets.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr int kMutationsPerTarget = 3000;

std::string damaged(std::string bytes, std::mt19937& random) {
  for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const size_t at = random() % bytes.size();
    switch (random() % 4) {
      case 0: bytes[at] = static_cast<char>(random()); break;
      case 1: bytes[at] = static_cast<char>(bytes[at] + random() % 5 - 2); break;
      case 2: bytes.erase(at, 1 + random() % 8); break;
      default: bytes.insert(at, bytes.substr(random() % bytes.size(), 8));
    }
  }
  return bytes;
}

void mutate(const fs::path& folder, std::mt19937 random) {
  const std::string target = folder.filename();
  std::vector<std::string> seeds;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const Bytes bytes = read_file(path);
    seeds.emplace_back(bytes.begin(), bytes.end());
  }
  int accepted = 0;
  for (int i = 0; i < kMutationsPerTarget; ++i) {
    accepted += is_accepted(target, damaged(seeds[i % seeds.size()], random)) ? 1 : 0;
  }
  fmt::print("{}: {} of {} accepted\n", target, accepted, kMutationsPerTarget);
  SYSTOLA_CHECK(accepted > 0 && accepted < kMutationsPerTarget, "the seeds of {} do not exercise it", target);
}

}  // namespace
}  // namespace systola

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const auto seed = arguments.size() > 2 ? std::stoul(arguments[2]) : 1;
  fmt::print("seed {}\n", seed);
  for (const auto& folder : std::filesystem::directory_iterator(arguments.at(1))) {
    systola::mutate(folder, std::mt19937(seed));
  }
}
