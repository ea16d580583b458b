#pragma once

#include "arch/artifacts.h"
#include "arch/target.h"
#include "compiler/schedule/schedule.h"

namespace systola {

/// Encodes a schedule and describes it. A stock program is made safe for Tensil's hardware, and then checked against
/// that hardware's rules. The metadata has one step, the program's; the model's own inputs and outputs are left empty.
Artifacts emit(Schedule schedule, const MachineNetwork& network, const Target& target, Strategy strategy);

}  // namespace systola
