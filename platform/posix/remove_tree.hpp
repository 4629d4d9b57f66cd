#pragma once

#include <string>

namespace cordon::posix {

/// Removes as much as it can, closed folders included, and follows no link.
void remove_tree(const std::string& path);

} // namespace cordon::posix
