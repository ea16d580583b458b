#pragma once

// Fuzz targets that use what was read: they run a compiled model's steps, or make sense of its outputs.

#include <string_view>

#include "graph/graph.h"

namespace systola {

/// Whether every tensor is small enough to be computed many times a second.
bool is_quick(const Graph& graph);

/// A .tmodel, a zero byte, a .tmeta, a zero byte and a .tprog. If they agree, a session must be able to run them.
void try_session(std::string_view bytes);

/// A byte that chooses the detector; the shapes of an input and the outputs, written as for -i and in the order of
/// their names; a zero byte; and floats, which fill the outputs in turn.
void try_findings(std::string_view bytes);

}  // namespace systola
