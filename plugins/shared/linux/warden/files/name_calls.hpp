#pragma once

#include "linux/warden/files/file_context.hpp"

/// The calls that make, remove and move names.
namespace cordon::sandbox {

Reply make_folder(FileContext& context, const Call& call, PathArgument path, mode_t mode);
Reply make_node(FileContext& context, const Call& call, PathArgument path, mode_t mode);
Reply make_symlink(FileContext& context, const Call& call, PathArgument path);
Reply make_link(FileContext& context, const Call& call, PathArgument from, PathArgument to,
                int flags);
Reply remove_name(FileContext& context, const Call& call, PathArgument path, int flags);
Reply move_name(FileContext& context, const Call& call, PathArgument from, PathArgument to,
                unsigned flags);

/// Two runs must not each add a part of one repository, unaware of the other's.
void hold_alone_for_new_name(const TreeLock& lock, Place& place);
/// Throws if a new name at `place` would turn its folder into a bare repository that makes git run
/// something.
void require_harmless_repository(FileContext& context, const Place& place);
/// Throws unless the command may make a new name at `place`.
void require_new_name(FileContext& context, const Place& place);

} // namespace cordon::sandbox
