#include "linux/warden/namespaces/detached_mounts.hpp"

#include "linux/common/channel.hpp"
#include "linux/common/kernel.hpp"

namespace cordon::sandbox {

Fd view_of(const Fd& tree, unsigned attributes, std::string_view name) {
    constexpr unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
    Fd view(::open_tree(tree.get(), "", whole | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
    mount_attr change{};
    change.attr_set = attributes | MOUNT_ATTR_NOSUID;
    if (!view || ::mount_setattr(view.get(), "", whole, &change, sizeof change) != 0)
        throw posix::failure("mount", name);
    return view;
}

Fd view_of_host(const Mount& mount) {
    const Fd source = kernel::open_without_links(mount.source, O_PATH);
    if (!source) throw posix::failure("mount", mount.source);
    unsigned attributes = 0;
    if (mount.kind == Mount::Kind::read_only) attributes |= MOUNT_ATTR_RDONLY;
    if (mount.kind != Mount::Kind::device) attributes |= MOUNT_ATTR_NODEV;
    return view_of(source, attributes, mount.source);
}

Fd new_file_system(const char* type, MountOptions options, unsigned attributes) {
    const std::string doing = std::string("mount ") + type;
    const Fd draft(checked(::fsopen(type, FSOPEN_CLOEXEC), doing));
    checked(::fsconfig(draft.get(), FSCONFIG_SET_STRING, "source", type, 0), doing);
    for (const auto& [key, value] : options)
        checked(::fsconfig(draft.get(), FSCONFIG_SET_STRING, key, value, 0), doing);
    checked(::fsconfig(draft.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), doing);
    return Fd(
        checked(::fsmount(draft.get(), FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID), doing));
}

Fd memory_folder(const char* mode) {
    return new_file_system("tmpfs", {{"mode", mode}}, MOUNT_ATTR_NODEV);
}

void attach(const Fd& detached, const Fd& place, std::string_view name) {
    constexpr unsigned by_descriptors = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
    if (::move_mount(detached.get(), "", place.get(), "", by_descriptors) != 0)
        throw posix::failure("mount", name);
}

} // namespace cordon::sandbox
