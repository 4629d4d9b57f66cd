#pragma once

#include "linux/warden/files/file_context.hpp"

/// The calls that change a file without opening it for writing. Landlock covers none but
/// truncation.
namespace cordon::sandbox {

/// Empty if `call` is not one of them.
std::optional<Reply> change_metadata(FileContext& context, const Call& call);

} // namespace cordon::sandbox
