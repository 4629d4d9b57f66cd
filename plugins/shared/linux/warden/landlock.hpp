#pragma once

#include "linux/common/orders.hpp"
#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

/// The command's rules: it may read the granted trees and write to devices, and nothing else. All
/// other changes are made for it by the broker. Empty where there is no Landlock.
posix::Fd command_ruleset(const Orders& orders);

/// Confines this process to writing in the granted trees, in case the broker has a fault.
void confine_warden(const Orders& orders, const posix::Fd& undo_records);

} // namespace cordon::sandbox
