#pragma once

// Options that mean the same in every command that has them.

#include <filesystem>
#include <optional>

#include "arch/bus.h"
#include "cli/support/options.h"
#include "runtime/image.h"

namespace systola {

/// -a, for read_architecture.
void declare_architecture(Options& options, std::filesystem::path& target);

/// -m, for read_artifacts.
void declare_compiled_model(Options& options, std::filesystem::path& target);

/// -t; the default is the current folder.
void declare_target_folder(Options& options, std::filesystem::path& target);

/// -d, under Tensil's long name and the short --axi-width.
void declare_axi_width(Options& options, std::optional<int>& target);

/// --image-size, --image-mean, --image-scale, --image-bgr and --detect.
void declare_image_options(Options& options, ImageRequest& target);

/// Warns if the first four were given, and none of `paths` is a picture or a folder.
void warn_if_unused(const ImageRequest& image, const std::vector<std::filesystem::path>& paths);

/// --board, --clock, -d and --dram-latency.
struct BusOptions : BusRequest {
  void declare(Options& options);
  void declare_board(Options& options);
  void declare_all_but_board(Options& options);

  /// What to schedule for, given -a.
  Bus for_architecture_file(const std::filesystem::path& architecture, const Architecture& arch) const;

  /// Says where that bus came from, if the user did not choose it.
  void explain(const Bus& bus, const std::filesystem::path& architecture) const;

  /// Warns if the clock alone has made `bus` lose the usual board.
  void warn_if_dropped(const BoardMemory* usual, const Bus& bus) const;
};

}  // namespace systola
