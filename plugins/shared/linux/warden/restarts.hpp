#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/call.hpp"

#include <functional>
#include <map>
#include <memory>

namespace cordon::sandbox {

/// Before Linux 5.19, a signal can end a call that the broker has already done, and the kernel then
/// makes it again. A second `mkdir` would fail, so the call gets the first one's result instead.
class Restarts {
public:
    /// Answers `call`, with the result that it missed or else with what `perform` returns.
    /// `deliver` does the same for a descriptor that it missed.
    void serve(const Call& call, const std::function<Reply()>& perform,
               const std::function<Reply(Reply)>& deliver);

    /// The tracer has seen a signal end this call. The kernel may have taken its answer and dropped
    /// it.
    void note_interrupted(pid_t thread, const seccomp_data& call);

private:
    struct Result {
        seccomp_data call;
        Call::Fingerprint texts;
        Reply reply;
    };
    struct Results {
        std::optional<Result> last;
        std::optional<Result> missed; ///< A handler may make other calls before the restart.
    };
    struct Thread {
        std::mutex turn; ///< A restarted call can arrive while the first is still being done.
        Locked<Results> results;
    };

    std::shared_ptr<Thread> record_of(pid_t thread);

    Locked<std::map<pid_t, std::shared_ptr<Thread>>> threads_;
};

} // namespace cordon::sandbox
