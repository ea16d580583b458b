#include "sim/harness/channel.h"

namespace systola {

Receiver::Receiver(const VerilatedCore& core, const std::string& prefix, const std::vector<std::string>& fields,
                   Stalls stalls)
    : core_(core),
      prefix_(prefix),
      valid_(core.pin(prefix + "valid")),
      ready_(core.pin(prefix + "ready")),
      stalls_(stalls) {
  for (const std::string& field : fields) fields_.push_back(core.pin(prefix + field));
}

bool Receiver::check_beat() {
  if (!valid_.is_high()) core_.fail(prefix_ + "valid fell before its beat was taken");
  if (ready_.is_high() && held_.empty()) return true;
  Bytes beat;
  for (const Pin& field : fields_) beat.insert(beat.end(), field.bytes().begin(), field.bytes().end());
  if (!held_.empty() && beat != held_) core_.fail("a stalled beat changed on " + prefix_ + "*");
  held_ = ready_.is_high() ? Bytes() : std::move(beat);
  return ready_.is_high();
}

}  // namespace systola
