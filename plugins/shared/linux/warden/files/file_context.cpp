#include "linux/warden/files/file_context.hpp"

#include "linux/warden/process/table.hpp"

namespace cordon::sandbox {

/// Longer than a thread takes to finish a umask call, and far shorter than its id takes to be
/// reused.
constexpr std::chrono::milliseconds settling_time{50};

void Umask::note_change(const Call& call) {
    varies_ |= (call.argument(0) & 0777) != initial_;
    known_.clear();
    last_changer_ = call.thread();
    last_change_ = std::chrono::steady_clock::now();
}

void Umask::adopt(const Call& call) {
    if (!varies_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - known_since_ >= settling_time) {
        known_.clear();
        known_since_ = now;
    }
    const auto known = known_.find(call.thread());
    const mode_t mask =
        known != known_.end()
            ? known->second
            : static_cast<mode_t>(status_field(call.thread(), "Umask", 8).value_or(077));
    if (std::exchange(current_, mask) != mask) ::umask(mask);
    if (call.thread() == last_changer_ || now - last_change_ > settling_time)
        known_[call.thread()] = mask;
}

} // namespace cordon::sandbox
