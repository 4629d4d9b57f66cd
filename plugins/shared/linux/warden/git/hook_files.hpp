#pragma once

#include "linux/warden/files/file_context.hpp"

/// What tools do to git's hooks as a matter of course, and that gives the host nothing new to run.
namespace cordon::sandbox {

/// Whether an installer such as husky opens one of its hooks to write it afresh, as it does at each
/// `npm install`. What it writes must then be what is there.
bool is_hook_reinstalled(FileContext& context, const Call& call, const Place& place, int flags);

/// Husky removes this one file before it writes it again. It is left where it is.
bool is_rewritten_by_husky(FileContext& context, const Place& place);

/// Whether git-lfs is about to make one of its hooks, without which a push uploads no objects.
bool is_lfs_installing(FileContext& context, const Call& call, const Place& place);
/// Whether `text` does no more than hand the hook `name` to git-lfs.
bool is_lfs_hook(std::string_view name, std::string_view text);

} // namespace cordon::sandbox
