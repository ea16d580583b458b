#pragma once

#include <set>
#include <string>

#include "compiler/compile.h"
#include "compiler/partition/partition.h"

namespace systola {

/// What the compiler may vary when a model comes out inaccurate.
struct Attempt {
  bool uses_samples = true;     ///< to choose scales from, if there are any
  bool scales_inputs = false;   ///< by the constants that standardise them
  std::set<std::string> moved;  ///< the results of the nodes that go to the host although the array could run them

  bool operator==(const Attempt&) const = default;
};

struct Build {
  Compilation compilation;
  Partition partition;
};

HostOps host_ops_of(const CompileOptions& options);

/// Takes a simplified graph through every stage from `partition` on, without checking its accuracy.
Build build(const Graph& graph, const Architecture& arch, const CompileOptions& options, const Attempt& attempt = {},
            const CompileObserver& observer = {});

}  // namespace systola
