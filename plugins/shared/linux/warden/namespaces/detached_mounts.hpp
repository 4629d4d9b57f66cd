#pragma once

#include "linux/common/orders.hpp"
#include "platform/posix/fd.hpp"

#include <sys/mount.h>

/// Mounts that are made first and put in their place afterwards, both through descriptors. None of
/// them honours set-user-id bits. `attributes` are MOUNT_ATTR_* flags.
namespace cordon::sandbox {

/// `tree` and all that is mounted in it. `name` is for errors.
posix::Fd view_of(const posix::Fd& tree, unsigned attributes, std::string_view name);
/// For the kinds of Mount that show the host's files.
posix::Fd view_of_host(const Mount& mount);

using MountOptions = std::initializer_list<std::pair<const char*, const char*>>;
posix::Fd new_file_system(const char* type, MountOptions options, unsigned attributes);
/// `mode` is in octal.
posix::Fd memory_folder(const char* mode);

void attach(const posix::Fd& detached, const posix::Fd& place, std::string_view name);

} // namespace cordon::sandbox
