#pragma once

#include <string>

#include "graph/graph.h"

namespace systola {

/// The form in which a .tmeta holds host operators. Names, never enum numbers, so that stored files stay readable.
std::string graph_to_json(const Graph& graph);

/// Refuses text that is not a consistent graph.
Graph graph_from_json(const std::string& text);

}  // namespace systola
