#pragma once

#include <vector>

#include "compiler/int8/schedule/chains.h"
#include "compiler/int8/schedule/operations.h"

namespace systola::int8 {

/// Puts the tasks in the order of their chains and stripes, and then lets a task go ahead wherever its unit would
/// otherwise idle and local memory has room. Drops the loads of tiles and tables that are in place already.
std::vector<Task> order_tasks(std::vector<Task> tasks, const std::vector<Chain>& chains,
                              const std::vector<Piece>& pieces, const Target& target);

}  // namespace systola::int8
