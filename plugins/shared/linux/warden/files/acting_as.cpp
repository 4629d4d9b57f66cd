#include "linux/warden/files/acting_as.hpp"

#include <sched.h>

namespace cordon::sandbox {
namespace {

/// A umask and a working folder: one thread's own, or else the whole warden's.
struct Setting {
    std::shared_mutex mutex;
    std::optional<mode_t> mask;

    void adopt(mode_t wanted) {
        if (std::exchange(mask, wanted) != wanted) ::umask(wanted);
    }
};

Setting& setting_of_thread() {
    static Setting common;
    thread_local Setting own;
    thread_local const bool has_own = ::unshare(CLONE_FS) == 0;
    return has_own ? own : common;
}

} // namespace

ActingAs::ActingAs(const Call& call) {
    const mode_t mask = call.caller().umask();
    Setting& setting = setting_of_thread();
    with_others_ = std::shared_lock(setting.mutex);
    if (setting.mask == mask) return;
    with_others_.unlock();
    alone_ = std::unique_lock(setting.mutex);
    setting.adopt(mask);
}

ActingAs::ActingAs(const Call& call, const Fd& folder) : alone_(setting_of_thread().mutex) {
    setting_of_thread().adopt(call.caller().umask());
    or_fail(::fchdir(folder.get()));
}

} // namespace cordon::sandbox
