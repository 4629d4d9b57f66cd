#pragma once

#include "linux/common/orders.hpp"
#include "platform/posix/fd.hpp"

#include <linux/seccomp.h>

namespace cordon::sandbox {

/// The seccomp filter that a command runs under.
struct Filter {
    unsigned options = 0; ///< From filter_options.hpp.
    /// Whether a signal leaves a call alone once the broker has taken it up. Linux 5.19 can do
    /// that.
    bool finishes_calls = false;

    /// Puts the calling thread under the best filter that this kernel can have. Returns it, and the
    /// descriptor on which its calls arrive.
    static std::pair<Filter, posix::Fd> install(const Orders& orders);

    /// Whether the filter sends this call to the broker.
    [[nodiscard]] bool brokers(const seccomp_data& call) const;
};

} // namespace cordon::sandbox
