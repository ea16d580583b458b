#include "runtime/selftest/port_probe.h"

#include <algorithm>
#include <array>

#include "arch/isa/units.h"
#include "runtime/selftest/known_answers.h"
#include "runtime/selftest/mismatch.h"
#include "runtime/zynq/driver_bridge.h"
#include "support/error.h"

namespace systola {
namespace {

struct Bank {
  const char* name;
  size_t offset_bytes;
  Instruction read;
  Instruction write;
};

constexpr size_t kBanks = 2;
/// Between the first bytes of a vector and its last.
constexpr Seconds kSettlingTime{100e-6};

constexpr const char* kDeadPortRemedy =
    "Check that the block design connects the port and maps DDR to it, and load the bitstream with PYNQ's Overlay, "
    "which "
    "sets the ports' widths";

PartFinding failure(const Instruction& instruction, const std::string& detail) {
  return {spec_of(unit_of(instruction)).name, Verdict::Failed, detail};
}

class PortProbe {
 public:
  PortProbe(Handshake& handshake, AxiDma& dma, const Architecture& arch, Seconds timeout)
      : handshake_(&handshake), dma_(&dma), arch_(arch), timeout_(timeout), noise_(arch) {}

  /// Local memory holds anything at first, so a write shows only as a change.
  std::vector<PartFinding> find_dead_writes() {
    const Bytes before = arch_.format().store(noise_.vectors(1));
    for (const Bank& bank : banks_) put(bank, before);
    handshake_->greet({banks_[1].write, banks_[0].write});
    std::vector<PartFinding> dead;
    for (const Bank& bank : banks_) {
      if (await_change(bank, before)) continue;
      dead.push_back(failure(bank.write, fmt::format("nothing arrives in {}. {}", bank.name, kDeadPortRemedy)));
    }
    if (dead.size() < kBanks) return dead;
    const SystolaExplanation silence = systola_explain(SYSTOLA_NO_ANSWER);
    return {{kBitstreamPart, Verdict::Failed, fmt::format("{} on either port. {}", silence.cause, silence.remedy)}};
  }

  std::vector<PartFinding> find_bad_paths() {
    // Between them, a vector and its complement have every bit at each value.
    std::vector<Scalar> pattern = noise_.vectors(1);
    const Bytes plain = arch_.format().store(pattern);
    for (Scalar& scalar : pattern) scalar = ~scalar;
    const Bytes inverted = arch_.format().store(pattern);
    const Mismatch none(arch_);
    Paths paths = {{{none, none}, {none, none}}};
    for (size_t from = 0; from < kBanks; ++from) {
      if (send(from, plain, inverted, paths) && send(from, inverted, plain, paths)) continue;
      return {failure(banks_[from].read,
                      fmt::format("the core stops when it reads {}. {}", banks_[from].name, kDeadPortRemedy))};
    }
    return blame(paths);
  }

 private:
  using Paths = std::array<std::array<Mismatch, kBanks>, kBanks>;  ///< by the bank read, and then the bank written

  void put(const Bank& bank, const Bytes& vector) { handshake_->scratch().write(bank.offset_bytes, vector); }
  Bytes get(const Bank& bank) { return handshake_->scratch().read(bank.offset_bytes, arch_.vector_bytes()); }

  bool await_change(const Bank& bank, const Bytes& before) {
    // The DMA's errors would otherwise look like a dead port.
    const auto has_changed = [&] {
      dma_->check_idle();
      return get(bank) != before;
    };
    if (!poll(timeout_, has_changed)) return false;
    poll(kSettlingTime, [&] { return !has_changed(); });
    return true;
  }

  /// To the other bank, which shows that the read is over, and then back to its own. False if it does not arrive.
  bool send(size_t from, const Bytes& vector, const Bytes& other, Paths& paths) {
    put(banks_[from], vector);
    for (const size_t to : {1 - from, from}) {
      put(banks_[to], other);
      handshake_->greet(to == from ? Program{banks_[to].write} : Program{banks_[from].read, banks_[to].write});
      if (!await_change(banks_[to], other)) return false;
      paths[from][to].compare(get(banks_[to]), vector);
    }
    return true;
  }

  /// A reader or a writer is sound if any path through it is.
  std::vector<PartFinding> blame(const Paths& paths) const {
    std::vector<PartFinding> faults;
    for (size_t i = 0; i < kBanks; ++i) {
      const size_t j = 1 - i;
      if (!paths[i][i].is_empty() && !paths[i][j].is_empty())
        faults.push_back(failure(banks_[i].read, paths[i][j].describe()));
      if (!paths[i][i].is_empty() && !paths[j][i].is_empty())
        faults.push_back(failure(banks_[i].write, paths[j][i].describe()));
    }
    if (faults.size() < 2 * kBanks) return faults;
    if (!paths[0][0].is_stuck_bit()) return {};
    return {{kLocalMemoryPart, Verdict::Failed, "whichever ports the data passes, " + paths[0][0].describe()}};
  }

  Handshake* handshake_;
  AxiDma* dma_;
  Architecture arch_;
  Seconds timeout_;
  Noise noise_;
  std::array<Bank, kBanks> banks_ = {{
      {"DRAM0", 0, data_move(Flow::Dram0ToLocal, {}, {}, 1), data_move(Flow::LocalToDram0, {}, {}, 1)},
      {"DRAM1", SYSTOLA_SCRATCH_DRAM1_OFFSET, data_move(Flow::Dram1ToLocal, {}, {}, 1),
       data_move(Flow::LocalToDram1, {}, {}, 1)},
  }};
};

}  // namespace

std::vector<PartFinding> probe_ports(Handshake& handshake, AxiDma& dma, const Architecture& arch, Seconds timeout) {
  PortProbe probe(handshake, dma, arch, timeout);
  std::vector<PartFinding> faults = probe.find_dead_writes();
  return faults.empty() ? probe.find_bad_paths() : faults;
}

}  // namespace systola
