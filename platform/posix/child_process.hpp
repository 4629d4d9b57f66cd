#pragma once

#include "platform/posix/fd.hpp"

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace cordon::posix {

/// The null-terminated array that exec takes. It points into `strings`.
inline std::vector<char*> c_array(const std::vector<std::string>& strings) {
    std::vector<char*> array;
    array.reserve(strings.size() + 1);
    for (const std::string& text : strings) array.push_back(const_cast<char*>(text.c_str()));
    array.push_back(nullptr);
    return array;
}

/// A child of this process. It is killed and reaped if it is still there at the end.
class ChildProcess {
public:
    struct Options {
        std::vector<std::string> argv = {}; ///< The first is the program's full path.
        std::vector<std::string> environment = {};
        /// What the child gets as its descriptors 0, 1, 2 and so on; -1 gives /dev/null.
        std::vector<int> descriptors = {0, 1, 2};
        std::uint64_t blocked_signals = 0; ///< Bit N-1 for signal N.
        bool own_group = false;
    };

    explicit ChildProcess(const Options& options);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Returns the wait status. `flags` are waitpid's.
    int wait(int flags = 0);

private:
    pid_t pid_ = -1;
    std::optional<int> final_status_;
};

} // namespace cordon::posix
