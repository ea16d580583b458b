#include "sim/harness/dram_port.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace systola {
namespace {

constexpr int kMostBeats = 256;
constexpr uint32_t kBoundaryBytes = 4096;
constexpr uint32_t kIncrementingBurst = 1;
constexpr int kOkay = 0;
constexpr int kSlaveError = 2;

std::vector<std::string> address_fields() {
  return {"id", "addr", "len", "size", "burst", "lock", "cache", "prot", "qos"};
}

}  // namespace

DramPort::AddressPins::AddressPins(const VerilatedCore& core, const std::string& prefix)
    : name(prefix),
      id(core.pin(prefix + "id")),
      address(core.pin(prefix + "addr")),
      length(core.pin(prefix + "len")),
      size(core.pin(prefix + "size")),
      burst(core.pin(prefix + "burst")) {}

DramPort::DramPort(const VerilatedCore& core, const std::string& prefix, BusMemory& memory, const MemorySystem& system,
                   SharedBandwidth& bandwidth, Stalls stalls)
    : core_(core),
      memory_(memory),
      system_(system),
      bandwidth_(bandwidth),
      stalls_(stalls),
      ar_(core, prefix + "ar", address_fields(), stalls_.fork()),
      aw_(core, prefix + "aw", address_fields(), stalls_.fork()),
      w_(core, prefix + "w", {"data", "strb", "last"}, stalls_.fork()),
      r_(core, prefix + "r", stalls_.fork()),
      b_(core, prefix + "b", stalls_.fork()),
      ar_pins_(core, prefix + "ar"),
      aw_pins_(core, prefix + "aw"),
      rid_(core.pin(prefix + "rid")),
      rdata_(core.pin(prefix + "rdata")),
      rresp_(core.pin(prefix + "rresp")),
      rlast_(core.pin(prefix + "rlast")),
      wdata_(core.pin(prefix + "wdata")),
      wstrb_(core.pin(prefix + "wstrb")),
      wlast_(core.pin(prefix + "wlast")),
      bid_(core.pin(prefix + "bid")),
      bresp_(core.pin(prefix + "bresp")),
      beat_bytes_(rdata_.bits / 8),
      read_turn_(bandwidth) {
  if (wdata_.bits != rdata_.bits || wstrb_.bits != rdata_.bits / 8) core.fail(prefix + "* differ in width");
}

void DramPort::drive(int64_t cycle) {
  while (!writes_in_flight_.empty() && writes_in_flight_.front().due <= cycle) {
    land(writes_in_flight_.front());
    responses_.push_back(std::move(writes_in_flight_.front()));
    writes_in_flight_.pop_front();
  }
  const auto most_bursts = static_cast<size_t>(system_.bursts_in_flight);
  ar_.drive(reads_.size() < most_bursts);
  aw_.drive(write_addresses_.size() + writes_in_flight_.size() + responses_.size() < most_bursts);
  w_.drive(write_data_.size() < most_bursts && written_at_ < cycle);
  if (r_.drive(has_read_beat(cycle))) present(reads_.front());
  if (b_.drive(!responses_.empty())) {
    bid_.set(responses_.front().id);
    bresp_.set(responses_.front().failed ? kSlaveError : kOkay);
  }
}

bool DramPort::sample(int64_t cycle) {
  const bool read_address = ar_.takes_beat();
  if (read_address) {
    Burst& read = reads_.emplace_back(accept(ar_pins_));
    read.due = cycle + system_.read_latency_cycles + random_delay();
    // A real memory may be read at any time until the data is sent, and hazards hide at both ends of that span.
    if (stalls_.draw(2) == 1) fetch(read, read.beats);
  }
  const bool read_data = r_.gives_beat();
  if (read_data) read_turn_.end();
  if (read_data && ++reads_.front().beats_done == reads_.front().beats) reads_.pop_front();
  const bool write_address = aw_.takes_beat();
  if (write_address) write_addresses_.push_back(accept(aw_pins_));
  const bool write_data = w_.takes_beat();
  if (write_data) take_write_beat(cycle);
  moved_bytes_ += (read_data ? beat_bytes_ : 0) + (write_data ? beat_bytes_ : 0);
  if (!write_addresses_.empty() && !write_data_.empty()) pair_write(cycle);
  const bool response = b_.gives_beat();
  if (response) responses_.pop_front();
  return read_address || read_data || write_address || write_data || response;
}

void DramPort::reset() {
  for (Receiver* channel : {&ar_, &aw_, &w_}) channel->reset();
  for (Sender* channel : {&r_, &b_}) channel->reset();
  for (auto* queue : {&reads_, &write_addresses_, &write_data_, &writes_in_flight_, &responses_}) queue->clear();
  open_write_ = {};
  read_turn_.end();
}

DramPort::Burst DramPort::accept(const AddressPins& pins) const {
  const uint32_t address = pins.address.get();
  const uint32_t beats = pins.length.get() + 1;
  const auto fail = [&](const char* fault) {
    core_.fail(fmt::format("the burst of {} beats at {:#x} on {}* {}", beats, address, pins.name, fault));
  };
  if (pins.burst.get() != kIncrementingBurst) fail("does not increment");
  if (1U << pins.size.get() != beat_bytes_ || address % beat_bytes_ != 0) fail("is not of whole, aligned beats");
  // Tensil's hardware fails to split a burst that ends one beat past a boundary.
  const uint32_t excused_beats = core_.is_ours() ? 0 : 1;
  if (address % kBoundaryBytes + (beats - excused_beats) * beat_bytes_ > kBoundaryBytes) fail("crosses 4 KiB");
  return {.address = address, .id = static_cast<int>(pins.id.get()), .beats = static_cast<int>(beats)};
}

int64_t DramPort::random_delay() {
  constexpr int kLongestDelayCycles = 100;
  return stalls_.draw(4) == 1 ? static_cast<int64_t>(stalls_.draw(kLongestDelayCycles)) : 0;
}

/// In bytes of the shared bandwidth, for beats numbered from 0. A short burst's last pays for what it leaves unused.
int DramPort::cost_of_beat(int number, bool is_last) const {
  const auto bytes = static_cast<int>(beat_bytes_);
  return is_last ? std::max(bytes, system_.least_burst_bytes - number * bytes) : bytes;
}

bool DramPort::has_read_beat(int64_t cycle) {
  if (reads_.empty() || reads_.front().due > cycle) return false;
  const Burst& read = reads_.front();
  return read_turn_.has_come(cycle, cost_of_beat(read.beats_done, read.beats_done + 1 == read.beats));
}

void DramPort::fetch(Burst& read, int beats) {
  read.data.resize(size_t{beat_bytes_} * read.beats);
  for (auto beat = static_cast<int>(read.flags.size()); beat < beats; ++beat) {
    const uint32_t offset = beat * beat_bytes_;
    read.flags.push_back(memory_.read(read.address + offset, {&read.data[offset], beat_bytes_}) ? kOkay : kSlaveError);
  }
}

void DramPort::present(Burst& read) {
  fetch(read, read.beats_done + 1);
  std::copy_n(&read.data[size_t{beat_bytes_} * read.beats_done], beat_bytes_, rdata_.bytes().begin());
  rid_.set(read.id);
  rresp_.set(read.flags[read.beats_done]);
  rlast_.set(static_cast<int>(read.beats_done + 1 == read.beats));
}

void DramPort::take_write_beat(int64_t cycle) {
  open_write_.due = written_at_ = bandwidth_.reserve(cycle, cost_of_beat(open_write_.beats, wlast_.is_high()));
  open_write_.data.insert(open_write_.data.end(), wdata_.bytes().begin(), wdata_.bytes().end());
  for (uint32_t i = 0; i < beat_bytes_; ++i) open_write_.flags.push_back(wstrb_.bytes()[i / 8] >> i % 8 & 1);
  if (++open_write_.beats > kMostBeats) core_.fail("a burst on " + aw_pins_.name + "* never sets wlast");
  if (wlast_.is_high()) write_data_.push_back(std::exchange(open_write_, {}));
}

void DramPort::pair_write(int64_t cycle) {
  const Burst& announced = write_addresses_.front();
  Burst& write = writes_in_flight_.emplace_back(std::move(write_data_.front()));
  if (write.beats != announced.beats) {
    core_.fail(fmt::format("the burst of {} beats at {:#x} on {}* sets wlast on beat {}", announced.beats,
                           announced.address, aw_pins_.name, write.beats));
  }
  write.address = announced.address;
  write.id = announced.id;
  write.due = std::max(cycle, write.due) + system_.write_latency_cycles + random_delay();
  write_addresses_.pop_front();
  write_data_.pop_front();
}

void DramPort::land(Burst& write) {
  const auto strobes = write.flags.begin();
  for (auto end = strobes; end != write.flags.end();) {
    const auto first = std::find(end, write.flags.end(), 1);
    end = std::find(first, write.flags.end(), 0);
    if (first == end) break;
    const auto run = std::span(write.data).subspan(first - strobes, end - first);
    write.failed = !memory_.write(write.address + (first - strobes), run) || write.failed;
  }
}

}  // namespace systola
