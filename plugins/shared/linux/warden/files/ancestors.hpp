#pragma once

#include "linux/warden/files/file_context.hpp"

/// Some programs list each folder above the one that they work in, and stop if they cannot. With
/// namespaces those hold only the way down. Landlock could open them only with all that is beneath,
/// so without namespaces the command gets a stand-in: a read-only folder with one link, to the next
/// folder down.
namespace cordon::sandbox {

/// A quick look at a path's text, which rules out nearly every folder.
bool may_name_ancestor(const Orders& orders, std::string_view text);

/// Empty unless `place` is a folder above the workspace that no rule grants or closes, or is the
/// link in a stand-in.
Fd open_ancestor(FileContext& context, const Place& place, int flags);

} // namespace cordon::sandbox
