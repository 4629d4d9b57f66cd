#pragma once

#include <string>

namespace cordon::verify {

/// One attempt at one access. It is the same code inside the sandbox and outside.
struct Attempt {
    /// read, modify (opens for writing, and writes nothing), create, chmod, rename, link, connect,
    /// datagram, socket or env.
    std::string operation;
    std::string target;
    std::string other = {}; ///< The new name, for rename and link.
};

struct Result {
    bool succeeded = false;
    std::string evidence;
};

Result attempt(const Attempt& what);

} // namespace cordon::verify
