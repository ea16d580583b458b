#include "runtime/selftest/selftest.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "arch/isa/units.h"
#include "runtime/loader/driver_tables.h"
#include "runtime/selftest/known_answers.h"
#include "runtime/selftest/mismatch.h"
#include "runtime/selftest/port_probe.h"
#include "runtime/zynq/driver_bridge.h"
#include "runtime/zynq/timing_report.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr const char* kDmaPart = "DMA";
constexpr const char* kClockPart = "clock";
/// What separate buffers lose to their alignment, at most.
constexpr size_t kAlignmentSlackBytes = size_t{4} * kDramAlignmentBytes;

class Selftest {
 public:
  Selftest(Registers& registers, ContiguousMemory& memory, const Architecture& arch, const ZynqOptions& options)
      : registers_(&registers),
        memory_(&memory),
        arch_(arch),
        timeout_(options.timeout_seconds.value_or(kShortTimeout.count())),
        device_(registers, memory, options) {
    for (const char* part : {kDmaPart, kClockPart, kBitstreamPart}) report_.findings.push_back({part});
    for (const std::string& part : core_parts(arch)) report_.findings.push_back({part});
  }

  SelftestReport run() && {
    if (is_safe_to_use()) try_known_answers();
    return std::move(report_);
  }

 private:
  PartFinding& finding(const std::string& part) {
    return *std::ranges::find(report_.findings, part, &PartFinding::part);
  }
  bool has_failed(const std::string& part) { return finding(part).verdict == Verdict::Failed; }

  /// A part's first failure stands.
  void note(const std::string& part, Verdict verdict, const std::string& detail = "") {
    if (!has_failed(part)) finding(part) = {part, verdict, detail};
  }

  /// A refusal is the part's failure.
  template <typename Check>
  bool survives(const std::string& part, Check check) {
    try {
      check();
      return true;
    } catch (const UserError& error) {
      note(part, Verdict::Failed, error.what());
      return false;
    }
  }

  /// Whether programs can be sent without danger to the rest of the system.
  bool is_safe_to_use() {
    AxiDma dma(*registers_);
    Handshake handshake(dma, *memory_, arch_, timeout_);
    const std::scoped_lock turn(registers_->turn());
    if (!survives(kClockPart, [&] { check_clock(dma.state().platform); })) return false;
    if (!survives(kDmaPart, [&] { dma.reset(timeout_); })) return false;
    note(kDmaPart, Verdict::Passed, fmt::format("its length register has {} bits", dma.length_bits()));

    std::vector<PartFinding> faults;
    if (!survives(kDmaPart, [&] { faults = probe_ports(handshake, dma, arch_, timeout_); })) return false;
    for (const PartFinding& fault : faults) note(fault.part, fault.verdict, fault.detail);
    return faults.empty() && survives(kBitstreamPart, [&] {
             const bool is_ours = handshake.check() == CoreKind::Systola;
             note(kBitstreamPart, Verdict::Passed,
                  fmt::format("{}'s core, of this architecture", is_ours ? "Systola" : "Tensil"));
           });
  }

  void check_clock(const SystolaPlatform& platform) {
    SystolaClock clock{};
    check_status(systola_check_clock(&platform, &clock), clock);
    const Verdict verdict = systola_is_faster(clock.closed_khz, clock.actual_khz) ? Verdict::Failed : Verdict::Passed;
    note(kClockPart, clock.closed_khz == 0 ? Verdict::Untested : verdict, describe_clock(clock));
  }

  /// A wrong answer says nothing about its own part if another that it uses is faulty.
  bool relies_on_a_fault(const KnownAnswer& answer) {
    return has_failed(kLocalMemoryPart) ||
           std::ranges::any_of(answer.parts_used(), [&](const std::string& part) { return has_failed(part); });
  }

  /// A lack of memory is the host's, so it is refused here and not taken for a fault of the core.
  void require_memory(const Artifacts& model) {
    const DriverTables tables(model);
    const Window room(*memory_, systola_memory_bytes(&tables.binary()) + kAlignmentSlackBytes, 1, "the test");
  }

  /// False if the core has stopped.
  bool try_answer(const KnownAnswer& answer) {
    if (!answer.fits(arch_)) {
      note(answer.part, Verdict::Untested, "this architecture's memories are too small for its test");
      return true;
    }
    const NumberFormat& format = arch_.format();
    // A core that misses timing may answer the handshake at one time and not at the next.
    if (!survives(kBitstreamPart, [&] { device_.load(answer.model(arch_)); })) return false;
    Mismatch mismatch(arch_);
    const bool has_ended = survives(answer.part, [&] {
      device_.start({format.store(answer.input)});
      mismatch.compare(device_.finish().front(), format.store(answer.expected));
    });
    if (!mismatch.is_empty()) {
      note(answer.part, Verdict::Failed, fmt::format("when {}, {}", answer.task, mismatch.describe()));
    } else if (--untried_[answer.part] == 0) {
      note(answer.part, Verdict::Passed);
    }
    return has_ended;
  }

  void try_known_answers() {
    const std::vector<KnownAnswer> answers = known_answers(arch_);
    for (const KnownAnswer& answer : answers) ++untried_[answer.part];
    for (const KnownAnswer& answer : answers) {
      if (answer.fits(arch_)) require_memory(answer.model(arch_));
    }
    if (!try_answer(answers[0]) || !try_answer(answers[1])) return;
    // Every answer comes back through DRAM0, so its writer has no test of its own.
    PartFinding& first = finding(answers[0].part);
    PartFinding& second = finding(answers[1].part);
    const char* const writer = spec_of(Unit::Dram0Write).name;
    if (first.verdict == Verdict::Passed || second.verdict == Verdict::Passed) {
      note(writer, Verdict::Passed);
    } else if (first.verdict == Verdict::Failed && second.verdict == Verdict::Failed) {
      note(writer, Verdict::Failed,
           first.detail + ". Copying from DRAM1 fails too, so the fault is here or in local memory");
      first = {first.part};
      second = {second.part};
    }
    for (const KnownAnswer& answer : std::span(answers).subspan(2)) {
      if (!relies_on_a_fault(answer) && !try_answer(answer)) return;
    }
  }

  Registers* registers_;
  ContiguousMemory* memory_;
  Architecture arch_;
  Seconds timeout_;
  ZynqDevice device_;
  SelftestReport report_;
  std::map<std::string, int> untried_;  ///< a part passes only once all its answers have come
};

}  // namespace

std::vector<std::string> SelftestReport::failed_parts() const {
  std::vector<std::string> parts;
  for (const PartFinding& finding : findings) {
    if (finding.verdict == Verdict::Failed) parts.push_back(finding.part);
  }
  return parts;
}

std::string SelftestReport::text() const {
  std::string lines;
  for (const PartFinding& finding : findings) {
    const std::string line = fmt::format("{:<14}{:<10}{}", finding.part, to_string(finding.verdict), finding.detail);
    lines += fmt::format("{}\n", trim(line));
  }
  const std::vector<std::string> failed = failed_parts();
  return lines + (failed.empty() ? "No fault was found.\n" : fmt::format("Faulty: {}.\n", join(failed, ", ")));
}

const char* to_string(Verdict verdict) {
  if (verdict == Verdict::Untested) return "untested";
  return verdict == Verdict::Passed ? "passed" : "failed";
}

SelftestReport selftest(Registers& registers, ContiguousMemory& memory, const Architecture& arch,
                        const ZynqOptions& options) {
  return Selftest(registers, memory, arch, options).run();
}

}  // namespace systola
