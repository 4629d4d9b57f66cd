#include "host/resolution.hpp"

namespace cordon {

const PathEntry& PathResolver::look_at(const AbsolutePath& path) const {
    if (const auto known = entries_.find(path); known != entries_.end()) return known->second;
    const os::Kind kind = os::kind_of(path);
    PathEntry entry{path, kind != os::Kind::missing, kind == os::Kind::folder};
    // Two rules about one folder must agree on its name, however each of them spells it.
    if (entry.exists) entry.path = path.parent() / os::stored_name(path);
    if (kind == os::Kind::link) entry.link_text = os::link_text(path);
    return entries_.emplace(path, std::move(entry)).first->second;
}

Resolution PathResolver::resolve(std::string_view path, const LinkFilter& may_follow) const {
    return resolve_links(path, std::bind_front(&PathResolver::look_at, this), may_follow);
}

} // namespace cordon
