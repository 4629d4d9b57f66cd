#pragma once

#include "cordon/path.hpp"

#include <functional>

/// Finds which file a written path names, as the kernel would, and where parts of it are absent, as
/// the kernel will once they have been made as folders. The caller does the looking.
namespace cordon {

struct Resolution {
    /// Where the path leads. It holds a link only if that one was not to be followed.
    AbsolutePath path;
    bool exists = false;
    bool left_a_link = false;
    /// A `..` came after a file, or after a link that was left. No system call could get past that,
    /// so `path` is only what the text suggests.
    bool is_guess = false;
    /// How the path read at each link on the way.
    AbsolutePaths aliases;
    /// Each link that was followed, and each folder that a `..` stepped out of. A new link at one
    /// of these would lead the same text somewhere else.
    AbsolutePaths depends_on;

    /// The aliases, and then the path.
    [[nodiscard]] AbsolutePaths spellings() const {
        AbsolutePaths all = aliases;
        all.push_back(path);
        return all;
    }
};

/// What is at one path, which has no link before its last name.
struct PathEntry {
    AbsolutePath path; ///< With its last name as the folder stores it.
    bool exists = false;
    bool is_folder = false;
    std::string link_text = {};
};

/// The entry must last until the path is resolved.
using LookUp = std::function<const PathEntry&(const AbsolutePath& path)>;
using LinkFilter = std::function<bool(const AbsolutePath& link)>;

namespace detail {

/// The names that a walk has yet to take. The next one is last.
class PendingNames {
public:
    void put_first(std::string_view path) {
        const std::vector<std::string_view> names = split(path, "/");
        names_.reserve(names_.size() + names.size());
        std::copy_if(names.rbegin(), names.rend(), std::back_inserter(names_),
                     [](std::string_view name) { return name != "."; });
    }

    [[nodiscard]] bool empty() const { return names_.empty(); }
    [[nodiscard]] bool step_up() const { return std::ranges::count(names_, "..") > 0; }

    std::string_view take() {
        const std::string_view name = names_.back();
        names_.pop_back();
        return name;
    }

    [[nodiscard]] AbsolutePath beneath(AbsolutePath folder) const {
        for (auto name = names_.rbegin(); name != names_.rend(); ++name) folder = folder / *name;
        return folder;
    }

private:
    std::vector<std::string_view> names_;
};

} // namespace detail

/// `path` starts at `start`, a real folder, whatever slashes it begins with. Every link is
/// followed, unless `may_follow` says no.
inline Resolution resolve_links(std::string_view path, const LookUp& look_at,
                                const LinkFilter& may_follow = {}, AbsolutePath start = {}) {
    constexpr std::size_t most_links = 40; // As in Linux.
    Resolution result;
    result.path = std::move(start);
    result.exists = true;
    AbsolutePath& at = result.path;
    detail::PendingNames pending;
    pending.put_first(path);
    std::size_t links = 0;
    // How many of the last names of `at` come after the last real folder, and whether the first of
    // those is something else than absent.
    std::size_t names_past_folder = 0;
    bool is_past_file = false;

    while (!pending.empty()) {
        const std::string_view name = pending.take();
        if (name == "..") {
            result.depends_on.push_back(at);
            result.is_guess |= names_past_folder > 0 && is_past_file;
            if (names_past_folder > 0) --names_past_folder;
            result.exists = names_past_folder == 0;
            at = at.parent();
            continue;
        }
        if (names_past_folder > 0) {
            ++names_past_folder;
            result.exists = false;
            at = at / name;
            continue;
        }
        const PathEntry& entry = look_at(at / name);
        const bool is_link = !entry.link_text.empty();
        if (is_link && ++links <= most_links && (!may_follow || may_follow(entry.path))) {
            // After a link, `..` means something that the text alone does not show.
            if (!pending.step_up()) result.aliases.push_back(pending.beneath(entry.path));
            result.depends_on.push_back(entry.path);
            pending.put_first(entry.link_text);
            if (entry.link_text.starts_with('/')) at = AbsolutePath();
            continue;
        }
        at = entry.path;
        result.exists = is_past_file = entry.exists;
        result.left_a_link |= is_link;
        if (!entry.is_folder) names_past_folder = 1;
    }
    return result;
}

} // namespace cordon
