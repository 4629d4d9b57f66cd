#pragma once

#include "linux/warden/files/file_context.hpp"

namespace cordon::sandbox {

/// Keeps a hidden file from being run, while reads are brokered. The broker cannot exec for the
/// command, and the path may change after the check, so it also looks at what the kernel really
/// loaded.
class ExecCalls {
public:
    explicit ExecCalls(Tracer& tracer) : tracer_(tracer) {}

    Reply execute(FileContext& context, const Call& call);

    /// Kills the process if it has a hidden file in its memory.
    static void check_loaded(FileContext& context, pid_t process);
    /// The warden cannot trace a thread that has a debugger. So until that thread's exec is known
    /// to be over, it is checked before each call, and the debugger's looks into it are such calls.
    void check_debugged(FileContext& context, const Call& call);

private:
    Tracer& tracer_;
    Locked<std::map<pid_t, pid_t>> unchecked_; ///< Each thread, and its process.
};

} // namespace cordon::sandbox
