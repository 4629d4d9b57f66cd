#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"

#include <linux/seccomp.h>

namespace cordon::sandbox {

/// The seccomp filter that a command runs under.
struct Filter {
    unsigned options = 0; ///< From filter_options.hpp.
    /// Whether a signal leaves a call alone once the broker has taken it up. Linux 5.19 can do
    /// that.
    bool finishes_calls = false;

    /// Puts the calling thread under the best filter that this kernel can have, and sends `warden`
    /// the descriptor on which its calls arrive.
    static void install(const Orders& orders, const Channel& warden);
    /// Until this, a message with the flag filter::unbrokered_send gets by the broker.
    static void seal(const Orders& orders);

    /// Whether the filter sends this call to the broker.
    [[nodiscard]] bool brokers(const seccomp_data& call) const;
};

} // namespace cordon::sandbox
