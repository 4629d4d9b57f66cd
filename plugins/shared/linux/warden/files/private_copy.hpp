#pragma once

#include "linux/warden/files/resolver.hpp"

namespace cordon::sandbox {

/// Puts a new file in place of the regular file at `place`, in one step, with the same content,
/// mode, times and extended attributes. The old file's other names and open descriptors keep it.
void replace_with_copy(const Place& place);

} // namespace cordon::sandbox
