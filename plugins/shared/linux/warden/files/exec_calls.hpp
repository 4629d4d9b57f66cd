#pragma once

#include "linux/warden/files/file_context.hpp"

#include <mutex>

namespace cordon::sandbox {

/// Judges an exec while reads are brokered. The broker cannot exec for the command, and the path
/// may change after the check, so it traces the call and looks at what the kernel really loaded.
Reply execute_watched(FileContext& context, const Call& call, std::mutex& tracing);

} // namespace cordon::sandbox
