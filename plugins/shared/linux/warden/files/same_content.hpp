#pragma once

#include "linux/warden/files/file_context.hpp"

/// Writing to a guarded file what is there already harms nobody, so it is let pass, and the file is
/// left alone.
namespace cordon::sandbox {

/// Whether `place` is a small file that only a guard closes. It must be readable too, or the answer
/// would give its content away.
bool may_be_compared(FileContext& context, const Place& place);

/// Whether moving `source` onto `target` would leave a guarded file as it is.
bool would_change_nothing(FileContext& context, const Place& source, const Place& target);

} // namespace cordon::sandbox
