#include "compiler/schedule/stripes.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace systola {
namespace {

/// Of the room for activations. The rest stages a chain's ends.
constexpr double kRingShare = 0.6;
/// In pixels for each lane. In thinner stripes the array would wait for its weights, and thicker ones gain nothing.
constexpr int kThinnestStripe = 4;
constexpr int kThickestStripe = 32;
/// The reader of a wider buffer can start on the first blocks while the last ones drain.
constexpr int kMostLeadingBlocks = 2;
constexpr int kMostLinks = 7;
/// So that each layer of a chain can stage something in what is left.
constexpr int64_t kLeastRoom = 512;

class ChainFinder {
 public:
  ChainFinder(const MachineNetwork& network, const Target& target, const Placement& placement)
      : network_(network),
        target_(target),
        placement_(placement),
        room_(target.local_depth - placement.constant_vectors),
        users_(network.buffers.size()) {
    for (int index = 0; index < std::ssize(network.layers); ++index) {
      for (const BufferId id : placement.rooms[index].buffers) users_[id].push_back(index);
    }
  }

  /// The largest buffers have the most to gain, so they join their layers first.
  std::vector<Chain> run() {
    if (room_ < kLeastRoom) return {};
    std::vector<Chain> chains = with_single_layers({}, network_.layers.size());
    std::vector<int> heads(chains.size());
    std::iota(heads.begin(), heads.end(), 0);
    for (const BufferId id : passed_on()) {
      const int reader = users_[id].back();
      if (heads[reader] != reader) continue;
      reaches_.try_emplace(id, network_.layers[reader].outline, id);
      Chain joined = chains[heads[reader - 1]];
      joined.links.push_back({.buffer = id, .leads = network_.buffers[id].blocks <= kMostLeadingBlocks});
      llvm::append_range(joined.links, chains[reader].links);
      if (std::ssize(joined.links) > kMostLinks || !reads_only_links(joined) || !fit_rings(joined)) continue;
      chains[reader].links.clear();
      std::fill(heads.begin() + reader, heads.begin() + joined.last() + 1, joined.first);
      chains[joined.first] = std::move(joined);
    }
    std::erase_if(chains, [&](const Chain& chain) {
      return llvm::all_of(chain.links,
                          [&](const Chain::Link& link) { return placement_.homes[link.buffer].is_local(); });
    });
    return chains;
  }

 private:
  /// The buffers that only the next layer reads, and that are in DRAM or would have to make way for rings.
  std::vector<BufferId> passed_on() const {
    std::vector<BufferId> ids;
    for (BufferId id = 0; id < std::ssize(users_); ++id) {
      const Buffer& buffer = network_.buffers[id];
      if (buffer.kind != BufferKind::Temporary || users_[id].size() != 2 || users_[id][0] + 1 != users_[id][1])
        continue;
      if (!placement_.homes[id].is_local() || 2 * buffer.vectors() > room_) ids.push_back(id);
    }
    std::ranges::stable_sort(ids, std::greater(), [&](BufferId id) { return network_.buffers[id].vectors(); });
    return ids;
  }

  /// A layer that waited for another of the chain's results could run its maker too far ahead for its ring.
  bool reads_only_links(const Chain& chain) const {
    for (int index = chain.first; index < chain.last(); ++index) {
      const auto is_later = [&](int user) { return user > index && user <= chain.last(); };
      for (const Action& action : network_.layers[index].actions) {
        const auto* store = std::get_if<action::Store>(&action);
        if (store == nullptr || store->buffer == chain.links[index - chain.first].buffer) continue;
        if (llvm::any_of(users_[store->buffer], is_later)) return false;
      }
    }
    return true;
  }

  /// Takes the thickest stripes whose rings fit, and are shorter than the buffers that they stand for.
  bool fit_rings(Chain& chain) const {
    const int lanes = target_.array_size;
    for (int pixels = kThickestStripe * lanes; pixels >= kThinnestStripe * lanes; pixels -= pixels / 4) {
      chain.most_tile_pixels = pixels;
      int64_t vectors = 0;
      bool are_short = true;
      for (Chain::Link& link : chain.links) {
        const LayerOutline& maker = network_.layers[users_[link.buffer].front()].outline;
        const LayerOutline& reader = network_.layers[users_[link.buffer].back()].outline;
        // The maker may have stored nearly a tile more than was asked of it. Whole rows keep the runs whole.
        const int held = reaches_.at(link.buffer).widest(in_whole_rows(pixels, reader)) +
                         (link.leads ? 2 : 1) * in_whole_rows(pixels, maker);
        link.ring_pixels = round_up(held, maker.row_pixels);
        vectors += ring_vectors(link, network_);
        are_short &= link.ring_pixels < maker.pixels;
      }
      if (are_short && static_cast<double>(vectors) <= kRingShare * static_cast<double>(room_)) return true;
    }
    return false;
  }

  const MachineNetwork& network_;
  const Target& target_;
  const Placement& placement_;
  int64_t room_;
  std::vector<std::vector<int>> users_;  ///< for each buffer, the layers that store or read it
  std::map<BufferId, LinkReach> reaches_;
};

}  // namespace

LinkReach::LinkReach(const LayerOutline& reader, BufferId source)
    : begins_(reader.pixels, std::numeric_limits<int>::max()), ends_(reader.pixels) {
  for (const Tap& tap : reader.taps) {
    if (tap.source != source) continue;
    for (const Run& run : tap.runs) {
      for (int i = 0, out = run.out, in = run.in; i < run.count; ++i, out += run.out_step, in += run.in_step) {
        begins_[out] = std::min(begins_[out], in);
        ends_[out] = std::max(ends_[out], in + 1);
      }
    }
  }
  for (int pixel = 1; pixel < reader.pixels; ++pixel) ends_[pixel] = std::max(ends_[pixel], ends_[pixel - 1]);
  for (int pixel = reader.pixels - 1; pixel-- > 0;) begins_[pixel] = std::min(begins_[pixel], begins_[pixel + 1]);
}

int LinkReach::widest(int tile_pixels) const {
  const auto pixels = static_cast<int>(ends_.size());
  int widest = 0;
  for (int first = 0; first < pixels; ++first) {
    widest = std::max(widest, end_for(std::min(first + tile_pixels, pixels)) - begins_[first]);
  }
  return widest;
}

int in_whole_rows(int pixels, const LayerOutline& outline) {
  return pixels > outline.row_pixels ? pixels - pixels % outline.row_pixels : pixels;
}

std::vector<Chain> with_single_layers(const std::vector<Chain>& chains, size_t layers) {
  std::vector<Chain> all;
  auto next = chains.begin();
  for (int first = 0; std::cmp_less(first, layers); first = all.back().last() + 1) {
    all.push_back(next != chains.end() && next->first == first ? *next++ : Chain{first});
  }
  return all;
}

std::vector<Chain> propose_chains(const MachineNetwork& network, const Target& target, const Placement& placement) {
  return ChainFinder(network, target, placement).run();
}

}  // namespace systola
