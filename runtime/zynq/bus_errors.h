#pragma once

#include <cstdint>
#include <functional>

namespace systola {

/// Runs `access`, and says false if it raised SIGBUS, as an address that nothing in the fabric answers does. It is then
/// left at that point, so it must own nothing. The process's own handler is back in place afterwards.
bool survives_bus_errors(const std::function<void()>& access);

/// Refuses a design that has nothing at the DMA's registers, which lie at `address` and are mapped at `words` up to the
/// clock record. If the record is there, they are left alone, since they may have no clock.
void require_dma_mapped(const volatile uint32_t* words, uint64_t address);

/// Says which design to load.
[[noreturn]] void refuse_bus_error(uint64_t address);

}  // namespace systola
