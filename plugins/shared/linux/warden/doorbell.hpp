#pragma once

#include "platform/posix/fd.hpp"

#include <sys/eventfd.h>

namespace cordon::sandbox {

/// Wakes the supervisor, which sleeps for as long as nothing happens in the sandbox.
class Doorbell {
public:
    [[nodiscard]] int fd() const { return bell_.get(); }
    void ring() const { ::eventfd_write(fd(), 1); }
    void silence() const {
        eventfd_t rings = 0;
        ::eventfd_read(fd(), &rings);
    }

private:
    posix::Fd bell_{posix::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event")};
};

} // namespace cordon::sandbox
