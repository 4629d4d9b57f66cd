#pragma once

#include "cordon/path.hpp"

/// Asks a file system which names it takes for the same. ext4 and tmpfs can ignore case folder by
/// folder, and so do the disks and shares of macOS and Windows, each with its own idea of case.
namespace cordon::posix {

/// Equal for any two names that some file system takes for the same, short `~1` names apart:
/// without case, in one Unicode normal form, and without the endings that Windows ignores.
std::string folded(std::string_view name);

enum class Likeness { different, possibly_same, same };

/// Whether two names that fold alike lead to one entry of `folder`. None of the three need exist.
Likeness compare_names(const AbsolutePath& folder, std::string_view name, std::string_view other);
/// Whether `name` could be another spelling of some name in `folder`.
bool may_have_other_spellings(const AbsolutePath& folder, std::string_view name);
/// The name under which its folder lists `path`. Just its last name, if it does not exist.
std::string stored_name(const AbsolutePath& path);

/// FAT and NTFS give `.github` the second name `GITHUB~1`.
inline bool may_be_short_name(std::string_view name) {
    const std::size_t tilde = name.rfind('~');
    return tilde != std::string_view::npos && tilde + 1 < name.size() && is_digit(name[tilde + 1]);
}

} // namespace cordon::posix
