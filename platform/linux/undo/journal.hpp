#pragma once

#include "platform/posix/fd.hpp"

#include <sys/stat.h>

#include <bit>
#include <cstdint>
#include <vector>

/// A step's journal, in undo format 1. It lists each change that the step made, and each entry is
/// written before its change is. So whenever the step is killed, the journal holds all that it did.
///
/// An entry is a Header as it lies in memory, then its path and its other path. A kill or a full
/// disk can cut the last one short.
namespace cordon::undo {

using posix::Fd;

inline constexpr int format = 1;
inline constexpr const char* journal_name = "journal";

struct FileState {
    std::uint32_t mode = 0; ///< With the type. Zero for a file that is absent.
    std::uint32_t links = 0;
    std::uint64_t size = 0;
    std::int64_t modified = 0; ///< In nanoseconds.
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t touched = 0; ///< When anything of it last changed. No program can set this.

    static FileState of(const struct stat& status);
    /// Follows no final link.
    static FileState at(int folder, const std::string& name);

    explicit operator bool() const { return mode != 0; }
    [[nodiscard]] bool is(mode_t type) const { return (mode & S_IFMT) == type; }
    [[nodiscard]] bool is_same_file(const FileState& other) const {
        return device == other.device && inode == other.inode;
    }
    /// Whether nothing shows that the two differ. A restored file has another inode, and a folder's
    /// size and time follow what is in it.
    [[nodiscard]] bool looks_like(const FileState& other) const {
        return mode == other.mode &&
               (is(S_IFDIR) || (size == other.size && modified == other.modified));
    }
};

enum class Event : std::uint8_t {
    created = 1,
    linked = 2,    ///< `other` is the name that the file had already.
    removed = 3,   ///< `other` is the text of a symbolic link.
    changed = 4,   ///< In its content, or with Kept::nothing, only in its mode or time.
    moved = 5,     ///< To `other`.
    exchanged = 6, ///< With `other`.
    entered = 7,   ///< A name in this folder is about to change.
    cancelled = 8, ///< The change of entry `number` failed.
    settled = 9, ///< The step has closed the file, or has ended, and left it in `state`. With none,
                 ///< it is at work on it again.
    sealed = 10, ///< The step has ended. See Totals.
};

/// What the step's folder has of a file's earlier content, under the name `number`.
enum class Kept : std::uint8_t {
    nothing = 0,  ///< None is needed.
    whole = 1,    ///< Its first `size` bytes are the content.
    blocks = 2,   ///< Those that differ from the file `number`.base: see content.hpp.
    in_place = 3, ///< The file was opened only to append. `number` is a checksum of how it ended.
    lost = 4,
};

struct Header {
    Event event{};
    Kept kept{};
    std::uint16_t unused = 0;
    std::uint32_t path_size = 0;
    std::uint64_t other_size = 0;
    std::uint64_t number = 0;
    std::int64_t time = 0; ///< In nanoseconds.
    FileState state = {};  ///< Before the change.
};
static_assert(sizeof(Header) == 80 && std::endian::native == std::endian::little);

struct Entry : Header {
    std::string path = {};
    std::string other = {};
};

/// The last entry of a whole journal has these as the `size`, `links` and `inode` of its state.
struct Totals {
    std::uint64_t bytes = 0;
    std::uint32_t removed = 0;
    std::uint64_t lost = 0;
};

std::string bytes_of(Header header, std::string_view path, std::string_view other);
Header seal_of(const Totals& totals);

/// Without those that were cancelled.
std::vector<Entry> read_journal(const std::string& path);
/// Unset if the journal has not been sealed.
std::optional<Totals> read_totals(const std::string& path);

std::int64_t nanoseconds_now();

} // namespace cordon::undo
