#pragma once

#include "linux/warden/files/file_context.hpp"

/// The calls that make, remove and move names.
namespace cordon::sandbox {

/// Empty if `call` is not one of them.
std::optional<Reply> change_names(FileContext& context, const Call& call);

/// Throws if a new name at `place` would turn its folder into a bare repository that makes git run
/// something.
void require_harmless_repository(FileContext& context, const Place& place);
/// Throws unless the command may make a new name at `place`.
void require_new_name(FileContext& context, const Place& place);

} // namespace cordon::sandbox
