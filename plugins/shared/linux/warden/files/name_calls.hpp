#pragma once

#include "linux/warden/files/file_context.hpp"

/// The calls that make, remove and move names.
namespace cordon::sandbox {

/// Empty if `call` is not one of them.
std::optional<Reply> change_names(FileContext& context, const Call& call);

// Each of these judges the change, and records and makes it. `flags` are the system call's.
void make_folder(FileContext& context, const Place& place, const Recording::Change& make);
Reply make_symlink(FileContext& context, const Place& place, const std::string& text);
Reply remove_name(FileContext& context, const Place& place, int flags);
Reply move_name(FileContext& context, const Place& source, const Place& target, unsigned flags);

/// Throws if a new name at `place` would turn its folder into a bare repository that makes git run
/// something.
void require_harmless_repository(FileContext& context, const Place& place);
/// Throws unless the command may make a new name at `place`.
void require_new_name(FileContext& context, const Place& place);

} // namespace cordon::sandbox
