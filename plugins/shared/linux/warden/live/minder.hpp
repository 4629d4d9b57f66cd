#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"

namespace cordon::sandbox {

/// Waits for one command, and looks after it: see spawner.hpp.
[[noreturn]] void become_minder(const Orders& orders, const Channel& warden) noexcept;

} // namespace cordon::sandbox
