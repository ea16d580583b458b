#pragma once

#include <functional>

#include "compiler/build.h"
#include "compiler/check/checker.h"

namespace systola {

/// What a search for a remedy may do.
struct RemedyLimits {
  double max_error = 0;  ///< only an error past this is worth work on the host
  HostOps host_ops = HostOps::Never;
  bool may_change_ports = false;
  bool may_change_scales = false;
};

struct Trial {
  Attempt attempt;
  Build build;
  Finding finding;
};

/// Looks for a more accurate way to build a model than `first`, and gives `first` back if none is clearly better.
///
/// It tries the scales that need no samples or, if there are none, scales for standardised inputs. Then it moves to the
/// host, ring by ring, the nodes next to the array's ports and, as a last resort, the products before them. Of what
/// helped, it keeps only what is needed. Synthetic samples are weak evidence, so they only ever add light nodes to a
/// host step that is there already.
Trial find_remedy(Trial first, const Checker& checker, const RemedyLimits& limits,
                  const std::function<Build(const Attempt&)>& build_with);

}  // namespace systola
