#include "host/resolution.hpp"

namespace cordon {
namespace {

/// The names that a walk has yet to take. The next one is last.
class PendingNames {
public:
    void put_first(std::string_view path) {
        const std::vector<std::string_view> names = split(path, "/");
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

} // namespace

AbsolutePaths Resolution::spellings() const {
    AbsolutePaths all = aliases;
    all.push_back(path);
    return all;
}

const PathResolver::Entry& PathResolver::look_at(const AbsolutePath& path) const {
    if (const auto known = entries_.find(path); known != entries_.end()) return known->second;
    Entry entry{path, os::kind_of(path), ""};
    // Two rules about one folder must agree on its name, however each of them spells it.
    if (entry.kind != os::Kind::missing) entry.path = path.parent() / os::stored_name(path);
    if (entry.kind == os::Kind::link) entry.link_text = os::link_text(path);
    return entries_.emplace(path, std::move(entry)).first->second;
}

Resolution PathResolver::resolve(std::string_view path, const LinkFilter& may_follow) const {
    constexpr std::size_t most_links = 40; // As in Linux.
    Resolution result;
    result.exists = true;
    AbsolutePath& at = result.path;
    PendingNames pending;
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
        const Entry& entry = look_at(at / name);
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
        result.exists = is_past_file = entry.kind != os::Kind::missing;
        result.left_a_link |= is_link;
        if (entry.kind != os::Kind::folder) names_past_folder = 1;
    }
    return result;
}

} // namespace cordon
