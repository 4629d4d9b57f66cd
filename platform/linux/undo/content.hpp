#pragma once

#include "platform/linux/undo/journal.hpp"

/// Keeps a file's content in a step's folder, and gives it back.
///
/// A large file, such as a database, is often opened for writing and hardly changed. So where the
/// disk cannot share its blocks, it is copied once, to a **base** that all the workspace's steps
/// share. A step links that, and keeps the blocks that differ: each is its offset in 8 bytes, then
/// 64 KiB, or less at the end of the file.
namespace cordon::undo {

inline constexpr std::uint64_t large_file_bytes = 1 << 20;
/// Beside the steps' folders.
inline constexpr const char* bases_name = "bases";

/// Also where its owner has closed it. Follows no final link.
Fd open_to_read(int folder, const std::string& name);

struct KeptContent {
    Kept kept = Kept::lost;
    std::uint64_t bytes = 0; ///< What it takes on the disk.
};

/// `file` is open for reading, and in `state`.
KeptContent keep_content(const Fd& file, const FileState& state, const Fd& step,
                         std::uint64_t number);

/// Writes the `size` bytes that were kept at `path` to the start of `file`. Returns whether it
/// could.
bool restore_content(const std::string& path, Kept kept, std::uint64_t size, const Fd& file);

/// Of the bytes just before `size`, to show later that a file has only been appended to.
std::uint64_t checksum_of_end(const Fd& file, std::uint64_t size);

/// Returns whether all `size` bytes were there.
bool copy_bytes(const Fd& from, const Fd& to, std::uint64_t size);
/// Those that the user may not set, such as a security label, are left to the system.
void copy_attributes(const Fd& from, const Fd& to);

} // namespace cordon::undo
