#pragma once

#include "cordon/error.hpp"
#include "cordon/path.hpp"
#include "cordon/vocabulary.hpp"

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cordon {
class PathIndex;
}

/// Failures throw Error, naming the path.
namespace cordon::os {

enum class Kind { missing, file, folder, link, other };

/// Of `path` itself, even if it is a link. In another user's closed folder it counts as missing.
Kind kind_of(const std::string& path);
/// Empty if `path` is not a link.
std::string link_text(const std::string& path);
/// The name under which its folder lists `path`, which may differ where case is ignored.
std::string stored_name(const AbsolutePath& path);
/// `path` as the rule that decides about it spells it, where the disk takes both for the same.
AbsolutePath as_rules_spell(const PathIndex& rules, Action action, const AbsolutePath& path);
bool is_program(const std::string& path);
bool can_write(const std::string& path);
/// Sorted, and empty if the folder is missing.
std::vector<std::string> names_in(const std::string& folder);
std::chrono::seconds age_of(const std::string& path);
/// A number that changes whenever the file is written.
std::int64_t stamp_of(const std::string& path);

Error too_large(const std::string& path, std::size_t limit);
/// Refuses more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit = std::size_t{16} << 20U);
/// Unset only if nothing is there: a file that cannot be read is still an error.
std::optional<std::string> read_if_present(const std::string& path);
/// For files whose absence or state is none of Cordon's business.
std::string read_or_empty(const std::string& path);
/// All or nothing. An existing file keeps its permissions, and a link to it stays a link.
void replace_file(const std::string& path, std::string_view text);
/// Returns false, and changes nothing, if `path` exists.
bool create_file(const std::string& path, std::string_view text);

/// For a folder that a confined command can write, where no link may be followed. `path` is
/// relative to `folder`. The first gives the start of a plain file, or nothing. The second replaces
/// a link that is in the way, and removes the file if there is no text.
std::string text_beneath(const std::string& folder, std::string_view path,
                         std::size_t limit = 16 << 10);
void put_beneath(const std::string& folder, std::string_view path,
                 const std::optional<std::string>& text);
/// The same for a copy of the file `source`, with its time. Throws on Windows.
void copy_beneath(const std::string& folder, std::string_view path, const std::string& source);
/// The same for a link. A file or folder that has the name is moved aside. Throws on Windows.
void link_beneath(const std::string& folder, std::string_view path, const std::string& target);

/// Creates `path` and its parents, and makes sure that only this user can enter it.
void make_private_folder(const std::string& path);
void make_folders(const std::string& path);
void remove_tree(const std::string& path);

/// Throws unless only an administrator can change `path`.
void require_administrator_only(const std::string& path);
bool is_someone_elses(const std::string& path);
/// Whether another user could have put `path` where it is.
bool may_be_planted(const std::string& path);

/// A private folder that is removed with this object.
struct ScratchFolder {
    explicit ScratchFolder(std::string place) : path(std::move(place)) {
        make_private_folder(path);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() { remove_tree(path); }

    const std::string path;
};

/// Makes `path` the current folder for as long as this object lives.
class WorkingFolder {
public:
    explicit WorkingFolder(const std::string& path);
    WorkingFolder(const WorkingFolder&) = delete;
    WorkingFolder& operator=(const WorkingFolder&) = delete;
    ~WorkingFolder();

private:
    std::string previous_;
};

/// Each line is appended whole, so that parallel writers and a kill leave only whole lines.
class LineFile {
public:
    enum class Mode { replace, append };

    LineFile(const std::string& path, Mode mode);
    [[nodiscard]] bool write(const std::string& line) const;

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// Marks a folder as in use for as long as this object, or at most this process, lives.
class Claim {
public:
    explicit Claim(const std::string& folder);
    static bool is_claimed(const std::string& folder);

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

} // namespace cordon::os
