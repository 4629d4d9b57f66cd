#pragma once

#include <cerrno>

namespace cordon::sandbox {

/// Thrown to end a brokered call with an errno.
struct Failure {
    int error;
};

/// Passes on the result of a system call, or throws its errno.
inline long or_fail(long result) {
    if (result < 0) throw Failure{errno};
    return result;
}

} // namespace cordon::sandbox
