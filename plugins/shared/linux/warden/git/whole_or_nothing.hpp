#pragma once

#include "linux/warden/files/file_context.hpp"

/// Git takes a file that it cannot change as no reason to stop. It switches the branch all the
/// same, and the next commit then reverts somebody's work. So when git is refused a file in its
/// work tree, all that it has changed is put back at once, and it can change nothing more, which
/// makes it fail.
namespace cordon::sandbox {

/// Serves a call by way of `perform`. Only git's changes to files are treated in any other way.
Reply keep_git_whole(FileContext& context, const Call& call, const std::function<Reply()>& perform);

} // namespace cordon::sandbox
