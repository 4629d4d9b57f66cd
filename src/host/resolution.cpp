#include "host/resolution.hpp"

namespace cordon {

const PathEntry& PathResolver::look_at(const AbsolutePath& path) const {
    if (const auto known = entries_.find(path.text()); known != entries_.end())
        return known->second;
    const os::Kind kind = os::kind_of(path);
    PathEntry entry{path, kind != os::Kind::missing, kind == os::Kind::folder};
    // Two rules about one folder must agree on its name, however each of them spells it.
    if (entry.exists) entry.path = path.parent() / os::stored_name(path);
    if (kind == os::Kind::link) entry.link_text = os::link_text(path);
    return entries_.emplace(path, std::move(entry)).first->second;
}

Resolution PathResolver::resolve(std::string_view path, const LinkFilter& may_follow) const {
    const auto look = [this](const AbsolutePath& at) -> const PathEntry& { return look_at(at); };
    // Most paths lie in a real folder that has been walked to before.
    for (std::string_view folder = parent_of(path); folder.size() > 1 && folder[0] == '/';
         folder = parent_of(folder)) {
        const auto known = entries_.find(folder);
        if (known != entries_.end() && known->second.is_folder)
            return resolve_links(path.substr(folder.size()), look, may_follow, known->second.path);
    }
    return resolve_links(path, look, may_follow);
}

} // namespace cordon
