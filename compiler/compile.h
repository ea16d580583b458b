#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/artifacts.h"
#include "compiler/options.h"

namespace systola {

struct Graph;
struct TiledNetwork;
struct Quantized;
struct MachineNetwork;
struct Schedule;

namespace int8 {
struct DigitNetwork;
struct StageNetwork;
}  // namespace int8

struct Compilation {
  Artifacts artifacts;                  ///< with their metadata, and as yet no name
  std::vector<std::string> host_notes;  ///< what runs on the host, and what a Tensil driver sees instead
  std::vector<std::string> warnings;
};

/// Lets a caller look at each IR once it is complete. All but the graph come once for each program, in order.
struct CompileObserver {
  std::function<void(const Graph&)> graph;
  std::function<void(const TiledNetwork&)> tiled;
  std::function<void(const Quantized&)> quantized;
  std::function<void(const Schedule&, const MachineNetwork&)> scheduled;
  /// The programs so far were too inaccurate, and those that replace them follow.
  std::function<void()> restarted;
  /// For the 8-bit core, these take the place of `quantized` and `scheduled`.
  std::function<void(const int8::DigitNetwork&)> digits;
  std::function<void(const std::string& plan)> planned;
  /// Comes between `tiled` and `digits`.
  std::function<void(const int8::StageNetwork&)> stages;
};

Compilation compile(const std::filesystem::path& model, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer = {});

/// The same for a model that is already imported, so that one import can serve many architectures.
Compilation compile(Graph graph, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer = {});

}  // namespace systola
