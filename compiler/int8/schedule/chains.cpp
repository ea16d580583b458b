#include "compiler/int8/schedule/chains.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "arch/int8/timing.h"
#include "compiler/int8/schedule/room.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

constexpr int kLongestChain = 24;
/// A sweep of one chunk takes two or three instructions. They count for more, to keep them a small part of the traffic.
constexpr int kBytesChargedForASweep = 8 * kInstructionBytes;

/// Cuts pixels evenly, between rows where it can.
class Cutter {
 public:
  Cutter(int pixels, int row, int largest_chunk) : pixels_(pixels) {
    if (pixels % row != 0) row = 1;
    const int parts = ceil_div(row, largest_chunk);
    units_ = pixels / row * parts;
    fewest_ = ceil_div(units_, largest_chunk / ceil_div(row, parts));
  }

  /// Every stripe gets the same number, if there are enough rows.
  int chunks(int stripes) const { return std::min(units_, round_up(fewest_, stripes)); }

  Cuts cut(int stripes) const {
    const int64_t count = chunks(stripes);
    Cuts cuts;
    for (int64_t chunk = 0; chunk <= count; ++chunk) {
      cuts.push_back(static_cast<int>(chunk * units_ / count * pixels_ / units_));
    }
    return cuts;
  }

 private:
  int pixels_;
  int units_ = 0;
  int fewest_ = 0;
};

/// How a stage reads a buffer. Distances are fractions of the whole.
struct Reading {
  double ahead = 0;  ///< of the row that it is making
  double behind = 0;
  std::set<int> planes;
  int visits = 0;  ///< of a plane by a block
};

/// What the estimate needs to know of a stage.
struct Outline {
  Cutter cutter;
  std::map<BufferId, Reading> readings{};
  ByUnit<double> streamed{};
  ByUnit<double> sweeps{};
};

void note_reach(Reading& reading, const Run& run, const LayerOutline& outline, double source_pixels) {
  const double rows = static_cast<double>(outline.pixels) / outline.row_pixels;
  for (const int item : {0, run.count - 1}) {
    const int row = (run.out + item * run.out_step) / outline.row_pixels;
    const int pixel = run.in + item * run.in_step;
    reading.ahead = std::max(reading.ahead, (pixel + 1) / source_pixels - (row + 1) / rows);
    reading.behind = std::max(reading.behind, row / rows - pixel / source_pixels);
  }
}

Outline outline_of(const DigitNetwork& network, const DigitStage& stage, const SweptStage& swept, const Room& room) {
  Outline outline{Cutter(stage.outline.pixels, stage.outline.row_pixels, room.chunk)};
  for (const Tap& tap : stage.outline.taps) {
    Reading& reading = outline.readings[tap.source];
    for (const Run& run : tap.runs) note_reach(reading, run, stage.outline, network.buffers[tap.source].pixels);
  }

  for (int block = 0; block < stage.outline.blocks; ++block) {
    std::set<std::pair<BufferId, int>> visited;
    const auto visit = [&](BufferId buffer, int source_block, int digit) {
      visited.emplace(buffer, network.buffers[buffer].plane(source_block, digit));
    };
    const SweptBlock& own = swept.blocks[block];
    outline.streamed[own.unit] += static_cast<double>(own.cycles);
    outline.sweeps[own.unit] += static_cast<double>(own.sweeps.size());
    for (const Sweep& sweep : own.sweeps) {
      visit(swept.patterns[sweep.pattern].source, sweep.pass.source.block, sweep.pass.digit);
      if (stage.work != Work::ComputedTiles) continue;
      const ComputedTile& tile = stage.computed_tiles[sweep.pass.tile];
      visit(tile.buffer, tile.block, sweep.pass.tile_digit);
      outline.readings[tile.buffer].ahead = outline.readings[tile.buffer].behind = 1;
    }
    if (stage.combination != Combination::None && stage.operands[block].tap >= 0) {
      visit(stage.outline.taps[stage.operands[block].tap].source, stage.operands[block].block, kHighDigit);
    }
    for (const auto& [buffer, plane] : visited) {
      outline.readings[buffer].planes.insert(plane);
      ++outline.readings[buffer].visits;
    }
  }
  return outline;
}

class ChainPlanner {
 public:
  ChainPlanner(const DigitNetwork& network, const std::vector<SweptStage>& swept, const Target& target)
      : network_(network),
        swept_(swept),
        room_(target),
        vector_cycles_(cycles_per_vector(target)),
        lives_(network.buffers.size()),
        alive_(swept.size() + 2) {
    for (int index = 0; index < std::ssize(swept); ++index) {
      const DigitStage& stage = network.stages[index];
      lives_[stage.result].birth = lives_[stage.result].death = index;
      outlines_.push_back(outline_of(network, stage, swept[index], room_));
      for (const auto& [buffer, reading] : outlines_.back().readings) lives_[buffer].death = index;
    }
    for (BufferId buffer = 0; buffer < std::ssize(lives_); ++buffer) {
      if (lives_[buffer].birth < 0) continue;
      alive_[lives_[buffer].birth + 1] += size_of(buffer);
      alive_[lives_[buffer].death + 1] -= size_of(buffer);
    }
    for (size_t index = 1; index < alive_.size(); ++index) alive_[index] += alive_[index - 1];
  }

  std::vector<Chain> plan() {
    const auto stages = static_cast<int>(outlines_.size());
    std::vector<double> cycles(stages + 1, std::numeric_limits<double>::infinity());
    std::vector<Chain> last_chains(stages + 1);
    cycles[0] = 0;
    for (int end = 1; end <= stages; ++end) {
      // A query's scores take a vector for each block of keys, so attention needs thinner stripes than a picture does.
      const bool may_attend = network_.stages[end - 1].work == Work::ComputedTiles;
      const int most_stripes = outlines_[end - 1].cutter.chunks(1) * (may_attend ? 16 : 4);
      for (int stripes = 1; stripes <= most_stripes; stripes += 1 + stripes / 4) {
        Draft draft{end, stripes};
        for (int first = end - 1; first >= std::max(end - (stripes == 1 ? 1 : kLongestChain), 0); --first) {
          if (!prepend(draft, first)) break;
          const double total = cycles[first] + estimate(draft, first);
          if (total >= cycles[end]) continue;
          cycles[end] = total;
          last_chains[end] = {first, end, stripes};
        }
      }
    }
    std::vector<Chain> chains;
    for (int end = stages; end > 0; end = last_chains[end].first) chains.push_back(last_chains[end]);
    std::reverse(chains.begin(), chains.end());
    return chains;
  }

 private:
  struct Life {
    int birth = -1;  ///< for a buffer that starts in DRAM
    int death = -1;
  };

  /// The part of a buffer that a chain's stages need while its last makes a stripe, from the start of that stripe.
  struct Need {
    double front = 0;
    double back = std::numeric_limits<double>::infinity();
    double vectors = 0;  ///< of the planes that they read
  };

  /// A chain that grows towards the start of the network.
  struct Draft {
    int end = 0;
    int stripes = 1;
    ByUnit<double> busy{};
    double constants = 0;
    double outputs = 0;        ///< what later stages read
    double output_ports = 0;   ///< what must be stored anyway
    double kept = 0;           ///< what one stripe leaves to the next
    double widest_stripe = 0;  ///< of a stage's inputs and result
    double rereads = 0;        ///< of a stage's inputs that do not fit
    double bubbles = 0;
    std::map<BufferId, Need> inputs{};
  };

  double size_of(BufferId id) const {
    return static_cast<double>(network_.buffers[id].planes()) * network_.buffers[id].pixels;
  }

  /// A distance in a buffer, as whole chunks.
  double in_chunks(double distance, BufferId buffer, int stripes) const {
    const int birth = lives_[buffer].birth;
    const int pixels = network_.buffers[buffer].pixels;
    const double chunks = birth < 0 ? ceil_div(pixels, room_.chunk) : outlines_[birth].cutter.chunks(stripes);
    return std::ceil(distance * chunks - 1e-6) / chunks;
  }

  static double kept_of(const Need& need, int stripes) {
    return need.vectors * std::clamp(need.front - need.back, 0.0, 1 - 1.0 / stripes);
  }

  /// Fails for a stage that would have to run whole before the first stripe.
  bool prepend(Draft& draft, int index) const {
    const DigitStage& stage = network_.stages[index];
    const Outline& outline = outlines_[index];
    const double chunks = outline.cutter.chunks(draft.stripes);
    const double result = size_of(stage.result);
    draft.busy[Unit::Array] +=
        std::max(outline.streamed[Unit::Array], chunks * outline.sweeps[Unit::Array] * tile_cycles(network_.lanes));
    draft.busy[Unit::Window] += outline.streamed[Unit::Window] + chunks * outline.sweeps[Unit::Window] * kFilterTaps;
    draft.busy[Unit::Drain] += result + chunks * stage.outline.blocks * kParameterRows +
                               (stage.table.empty() ? 0 : 2 * kUsedEntries * draft.stripes);
    draft.bubbles += std::min<double>(chunks, draft.stripes) * kResultCycles / 2;
    const double sweeps = chunks * (outline.sweeps[Unit::Array] + outline.sweeps[Unit::Window]);
    draft.bubbles += sweeps * kBytesChargedForASweep * vector_cycles_ / network_.lanes;
    draft.constants += static_cast<double>(swept_[index].constant_vectors);
    if (network_.buffers[stage.result].kind == BufferKind::Output) {
      draft.output_ports += result;
    } else if (lives_[stage.result].death >= draft.end) {
      draft.outputs += result;
    }

    double lead = 0;
    if (const auto need = draft.inputs.find(stage.result); need != draft.inputs.end()) {
      lead = need->second.front;
      if (lead + 1.0 / draft.stripes > 1 - 1e-6) return false;
      draft.kept += kept_of(need->second, draft.stripes);
      draft.inputs.erase(need);
    }
    double read = 0;
    double visited = 0;
    for (const auto& [buffer, reading] : outline.readings) {
      const double pixels = network_.buffers[buffer].pixels;
      const double vectors = pixels * static_cast<double>(reading.planes.size());
      Need& need = draft.inputs[buffer];
      need.front = std::max(need.front, lead + in_chunks(reading.ahead, buffer, draft.stripes));
      need.back = std::min(need.back, lead - in_chunks(reading.behind, buffer, draft.stripes));
      need.vectors = std::max(need.vectors, vectors);
      read += vectors;
      visited += pixels * reading.visits;
    }
    const double stripes = std::min<double>(draft.stripes, chunks);
    draft.widest_stripe = std::max(draft.widest_stripe, (read + result) / stripes);
    // What a stripe of a chain cannot hold goes to DRAM, and comes back.
    if (draft.stripes > 1) draft.rereads += 2 * std::max(read + result - stripes * room_.held, 0.0);
    if (read > stripes * room_.held) draft.rereads += (visited - read) * (1 - stripes * room_.held / read);
    return true;
  }

  /// In cycles.
  double estimate(const Draft& draft, int first) const {
    double kept = draft.kept;
    double from_dram = 0;
    double inputs = 0;
    for (const auto& [buffer, need] : draft.inputs) {
      kept += kept_of(need, draft.stripes);
      (lives_[buffer].birth < 0 ? from_dram : inputs) += need.vectors;
    }
    const double stripes = draft.stripes;
    const double constants = draft.stripes > 1 ? draft.constants : 0;
    const double working = kept + draft.widest_stripe + constants + (draft.stripes > 1 ? room_.ahead : 0);
    // What does not fit is fetched again for each stripe: constants first, since they need no Store.
    const double excess = std::max(working - room_.held, 0.0);
    const double refetched = (stripes - 1) * (excess + std::max(excess - constants, 0.0));
    const auto spilled = [&](double vectors, double alive) {
      return std::clamp(alive - vectors / stripes + working - room_.held, 0.0, vectors);
    };
    const double traffic = draft.constants + from_dram + draft.output_ports + refetched + draft.rereads +
                           spilled(inputs, alive_[first]) + spilled(draft.outputs, alive_[draft.end]);

    const auto [lesser, greater] = std::minmax(draft.busy[Unit::Array], draft.busy[Unit::Window]);
    // Stages that are not chained still overlap block by block, so the window engine's time counts in part.
    const double computing = draft.stripes == 1 ? draft.busy[Unit::Array] + 0.6 * draft.busy[Unit::Window]
                                                : greater + 0.6 * lesser / stripes;
    const double working_cycles = std::max(computing, draft.busy[Unit::Drain] * (draft.stripes == 1 ? 0.6 : 1));
    const double moving = traffic * vector_cycles_;
    // Moves never hide entirely.
    return std::max(working_cycles + draft.bubbles, moving) + 0.15 * moving;
  }

  const DigitNetwork& network_;
  const std::vector<SweptStage>& swept_;
  Room room_;
  double vector_cycles_;
  std::vector<Outline> outlines_;
  std::vector<Life> lives_;
  std::vector<double> alive_;  ///< before each stage, the vectors that earlier ones made for it and later ones
};

/// Moves each cut that would split a tile to the tile's start, and adds cuts where that leaves a chunk too long.
Cuts spare_tiles(const Cuts& cuts, const std::vector<bool>& is_inside_tile, int largest_chunk) {
  Cuts moved{0};
  for (size_t index = 1; index < cuts.size();) {
    const bool is_too_far = cuts[index] - moved.back() > largest_chunk;
    int cut = is_too_far ? moved.back() + largest_chunk : cuts[index++];
    while (is_inside_tile[cut]) --cut;
    if (cut > moved.back()) {
      moved.push_back(cut);
    } else if (is_too_far) {
      refuse("a product of two activations needs more than {} vectors at once. Raise accumulator_depth and local_depth",
             largest_chunk);
    }
  }
  return moved;
}

/// The width of the rows of a buffer that no stage makes, as far as a stage that reads it shows.
int source_row(const LayerOutline& outline, const Tap& tap) {
  if (tap.structure == kNoStructure) return outline.row_pixels;
  const std::vector<ConvAxis>& axes = outline.structures[tap.structure].axes;
  return axes.empty() ? outline.row_pixels : static_cast<int>(axes.back().in_size);
}

}  // namespace

std::vector<Chain> plan_chains(const DigitNetwork& network, const std::vector<SweptStage>& swept,
                               const Target& target) {
  return ChainPlanner(network, swept, target).plan();
}

std::vector<Cuts> cut_buffers(const DigitNetwork& network, const std::vector<Chain>& chains, const Target& target) {
  const Room room(target);
  std::vector<Cuts> cuts(network.buffers.size());
  std::map<BufferId, std::vector<bool>> tile_insides;
  for (const Chain& chain : chains) {
    for (int index = chain.first; index < chain.end; ++index) {
      const DigitStage& stage = network.stages[index];
      const auto cut = [&](BufferId buffer, int row) {
        if (cuts[buffer].empty())
          cuts[buffer] = Cutter(network.buffers[buffer].pixels, row, room.chunk).cut(chain.stripes);
      };
      cut(stage.result, stage.outline.row_pixels);
      for (const Tap& tap : stage.outline.taps) cut(tap.source, source_row(stage.outline, tap));
      for (const ComputedTile& tile : stage.computed_tiles) {
        cut(tile.buffer, 1);
        std::vector<bool>& inside = tile_insides[tile.buffer];
        inside.resize(network.buffers[tile.buffer].pixels + 1);
        std::fill_n(inside.begin() + tile.first_pixel + 1, tile.columns - 1, true);
      }
    }
  }
  for (const auto& [buffer, inside] : tile_insides) cuts[buffer] = spare_tiles(cuts[buffer], inside, room.chunk);
  return cuts;
}

}  // namespace systola::int8
