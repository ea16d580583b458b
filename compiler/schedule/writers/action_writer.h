#pragma once

#include <array>
#include <vector>

#include "compiler/schedule/writers/workspace.h"

namespace systola {

/// By ParameterSet, the DRAM1 addresses of what the vector unit holds. The next layer may want the same.
using HeldParameters = std::array<Extent, 3>;

/// Writes the vector unit's instructions for a piece, and those that take its results to DRAM.
class ActionWriter {
 public:
  ActionWriter(const Workspace& workspace, const std::vector<Home>& homes, SlotPool result_pool, HeldParameters& held);

  void write(const Piece& piece);

 private:
  /// One action on one block of a piece.
  struct Site {
    const Piece& piece;
    int block;
    size_t action;
  };

  void write(const action::Fetch& fetch, const Site& site);
  void write(const action::SetRegister& set, const Site& site);
  void write(const action::SimdLoop& loop, const Site& site);
  void write(const action::Store& store, const Site& site);
  void drain(const action::Store& store, Walk local, Walk plane, int count);
  void load_table(const std::vector<Extent>& tables, int block);
  void load_parameters(ParameterSet set, Extent rows);
  bool is_stored_again(const action::Store& store, size_t action) const;

  const Workspace& work_;
  const std::vector<Home>& homes_;
  SlotPool result_pool_;
  SlotPool::Turn result_turn_ = SlotPool::kNever;
  HeldParameters& held_;
};

}  // namespace systola
