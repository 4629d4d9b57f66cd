#pragma once

#include "linux/common/orders.hpp"

#include <sys/types.h>

/// What a run needs of the system, tried at each launch before the command starts. Each throws an
/// Error with the cause and the fix, where otherwise every write or read would fail unexplained.
namespace cordon::sandbox {

/// In the warden, once its child has let itself be seen.
void require_readable_calls(pid_t child);

/// In the child, once Landlock binds it.
void require_readable_workspace(const Orders& orders);

/// Why the kernel has refused the filter with `error`.
Error filter_refusal(int error);

} // namespace cordon::sandbox
