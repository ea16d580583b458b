#pragma once

#include <vector>

#include "graph/graph.h"
#include "runtime/sample_stream.h"

namespace systola {

/// The origin of the nodes that find a norm's rough factor. Their rounding cancels, so that it seems not to matter, but
/// only for as long as it leaves the factor about right.
constexpr const char* kPrescaleOrigin = "Prescale";

/// Squares span twice as many doublings as their roots, so a norm loses its quiet rows if others are far louder. Such a
/// norm first divides each row by the mean of its magnitudes, which changes nothing in real numbers:
///
///   c / sqrt(mean(c^2) + e)   becomes   u / sqrt(mean(u^2) + e * r^2),
///   with r = 1 / (mean(|c|) + sqrt(e)) and u = c * r
///
/// The first few samples show which norms need that. Without samples, all get it. Where they show rows of zeros, the
/// factor gets a limit that the other rows stay well under. Expects prepare_transformers.
void prescale_norms(Graph& graph, const SampleStream& samples);

/// Marks the results of the nodes that make up such norms. A rewrite that comes between those hides the norm.
std::vector<bool> mark_norms(const Graph& graph);

}  // namespace systola
