#include "linux/warden/namespaces/new_root.hpp"

#include "cordon/path.hpp"
#include "linux/common/channel.hpp"
#include "linux/common/kernel.hpp"
#include "linux/warden/namespaces/detached_mounts.hpp"

#include <linux/magic.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <span>

namespace cordon::sandbox {
namespace {

/// The tree is built on top of the old root. Absolute paths still lead into the old one, until
/// enter(), and so can name the sources.
class NewRoot {
public:
    explicit NewRoot(Fd top) : top_(std::move(top)) {
        attach(top_, Fd(::open("/", O_PATH | O_CLOEXEC)), "/");
    }

    void add(const Mount& mount) {
        const std::string& place = mount.place;
        switch (mount.kind) {
        case Mount::Kind::read_only:
        case Mount::Kind::writable:
        case Mount::Kind::device: return put(view_of_host(mount), place);
        case Mount::Kind::private_copy: return add_private_copy(mount);
        case Mount::Kind::copied_file: return copy_file(mount.source, place);
        case Mount::Kind::link: return make_link(mount.source, place);
        case Mount::Kind::empty_folder: folder_at(place); return;
        case Mount::Kind::temporary_folder: return put(memory_folder("1777"), place);
        case Mount::Kind::covering_folder: return put(memory_folder("755"), place);
        case Mount::Kind::processes: return add_processes();
        case Mount::Kind::standard_devices: return add_standard_devices();
        }
    }

    void enter() const {
        checked(::fchdir(top_.get()), "enter the sandbox's root");
        checked(::syscall(SYS_pivot_root, ".", "."), "change to the sandbox's root");
        checked(::umount2(".", MNT_DETACH), "let go of the host's root");
        checked(::chdir("/"), "enter the sandbox's root");
    }

    void abandon() const {
        checked(::fchdir(top_.get()), "enter the sandbox's root");
        checked(::umount2(".", MNT_DETACH), "start the sandbox's root anew");
    }

    /// `shared` is empty if the folder got no copy beneath.
    void add_shared_copy(const Fd& shared, const Mount& mount) {
        const std::string& place = mount.place;
        if (!shared) return add_read_only_instead(mount, "the session's first sandbox has none");
        put(shared, place);
        note_overlay(place);
    }

    RootBuilder::Built built;

private:
    [[nodiscard]] Fd find(std::string_view place) const {
        return kernel::open_without_links("." + std::string(place), O_PATH, top_.get());
    }

    /// Makes it, and those above it, where they are missing.
    Fd folder_at(std::string_view place) const { // NOLINT(*-nodiscard)
        if (Fd found = find(place)) return found;
        if (errno == ENOENT) {
            ::mkdirat(folder_at(parent_of(place)).get(), std::string(last_name_of(place)).c_str(),
                      0755);
        }
        if (Fd made = find(place)) return made;
        throw posix::failure("make the sandbox's", place);
    }

    Fd new_file_at(std::string_view place) const { // NOLINT(*-nodiscard)
        Fd made(::openat(folder_at(parent_of(place)).get(),
                         std::string(last_name_of(place)).c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444));
        if (!made) throw posix::failure("make the sandbox's", place);
        return made;
    }

    void put(const Fd& detached, const std::string& place) const {
        Fd target = find(place);
        if (!target) {
            struct stat status{};
            ::fstat(detached.get(), &status);
            target = S_ISDIR(status.st_mode) ? folder_at(place) : new_file_at(place);
        }
        attach(detached, target, place);
    }

    void add_private_copy(const Mount& mount) {
        const auto path_through = [](const Fd& fd) {
            return "/proc/self/fd/" + std::to_string(fd.get());
        };
        const Fd hosts = kernel::open_without_links(mount.place, O_PATH | O_DIRECTORY);
        // The options must fit in a page, so the layers go by short, relative names. `volatile`
        // spares the end of a run from waiting for the whole disk to be written out.
        checked(::chdir(mount.source.c_str()), "enter " + ticked(mount.source));
        const std::string& top = mount.layers.at(0);
        std::string options =
            "userxattr,volatile,upperdir=" + top + "/files,workdir=" + top + "/work,lowerdir=";
        for (const std::string& layer : std::span(mount.layers).subspan(1))
            options += layer + "/files:";
        options += hosts ? path_through(hosts) : "empty";
        const Fd place = folder_at(mount.place);
        if (::mount("overlay", path_through(place).c_str(), "overlay", MS_NOSUID | MS_NODEV,
                    options.c_str()) == 0)
            return note_overlay(mount.place);
        add_read_only_instead(mount, posix::error_text());
    }

    void note_overlay(const std::string& place) {
        built.overlays.emplace_back(
            ::fspick(find(place).get(), "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC));
    }

    void add_read_only_instead(const Mount& mount, const std::string& why) {
        const std::string& place = mount.place;
        if (!mount.is_optional)
            built.notices.push_back(
                "the private folder " + ticked(place) +
                " can only be read, since an overlay on it was refused: " + why);
        constexpr unsigned read_only = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV;
        const Fd hosts = kernel::open_without_links(place, O_PATH | O_DIRECTORY);
        attach(hosts ? view_of(hosts, read_only, place) : new_file_system("tmpfs", {}, read_only),
               folder_at(place), place);
    }

    void copy_file(const std::string& source, const std::string& place) const {
        if (!posix::write_all(new_file_at(place).get(), posix::read_file(source)))
            throw posix::failure("copy", source);
    }

    void make_link(const std::string& text, const std::string& place) const {
        const Fd folder = folder_at(parent_of(place));
        // In a session's /tmp, it may be left from an earlier sandbox.
        if (::symlinkat(text.c_str(), folder.get(), std::string(last_name_of(place)).c_str()) !=
                0 &&
            errno != EEXIST)
            throw posix::failure("make the sandbox's", place);
    }

    void add_processes() const {
        put(new_file_system("proc", {}, MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC), "/proc");
        if (::geteuid() != 0) return;
        // Root may write these with no capability at all.
        for (const char* place : {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"}) {
            if (const Fd part = find(place))
                attach(view_of(part, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV, place), part, place);
        }
    }

    void add_standard_devices() {
        put(memory_folder("755"), "/dev");
        for (const std::string_view device : standard_devices)
            add({Mount::Kind::device, std::string(device), std::string(device)});
        for (const auto& [place, text] : {std::pair("/dev/stdin", "/proc/self/fd/0"),
                                          {"/dev/stdout", "/proc/self/fd/1"},
                                          {"/dev/stderr", "/proc/self/fd/2"},
                                          {"/dev/fd", "/proc/self/fd"},
                                          {"/dev/ptmx", "pts/ptmx"}})
            make_link(text, place);
        folder_at("/dev/shm");
        put(new_file_system("devpts", {{"ptmxmode", "666"}, {"mode", "620"}}, MOUNT_ATTR_NOEXEC),
            "/dev/pts");
        // The caller's terminal is in the host's /dev/pts, so it needs another name here.
        if (std::array<char, 64> name{}; ::ttyname_r(1, name.data(), name.size()) == 0)
            add({Mount::Kind::device, "/dev/console", name.data()});
    }

    Fd top_;
};

/// Detached mounts of the overlays that `mounts` share with the sandbox beneath, by their places.
/// Two overlays cannot write to one copy, so each would miss the other's changes.
std::map<std::string, Fd> borrow_copies(const std::vector<Mount>& mounts, const Fd& beneath) {
    std::map<std::string, Fd> copies;
    for (const Mount& mount : mounts) {
        if (mount.kind == Mount::Kind::private_copy && mount.layers.empty()) copies[mount.place];
    }
    if (copies.empty()) return copies;
    const Fd own(checked(::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), "find the mounts"));
    const Fd root(checked(::open("/", O_PATH | O_CLOEXEC), "find the host's root"));
    checked(::setns(beneath.get(), CLONE_NEWNS), "look into the sandbox beneath");
    for (auto& [place, copy] : copies) {
        const Fd found = kernel::open_without_links(place, O_PATH | O_DIRECTORY);
        struct statfs kind{};
        struct statx status{};
        if (::fstatfs(found.get(), &kind) != 0 || kind.f_type != OVERLAYFS_SUPER_MAGIC ||
            ::statx(found.get(), "", AT_EMPTY_PATH, 0, &status) != 0 ||
            (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0)
            continue;
        copy =
            Fd(::open_tree(found.get(), "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
    }
    checked(::setns(own.get(), CLONE_NEWNS), "leave the sandbox beneath");
    // That has led to the top mount on the root, which is the new tree.
    checked(::fchdir(root.get()), "return to the host's root");
    checked(::chroot("."), "return to the host's root");
    return copies;
}

} // namespace

struct RootBuilder::Begun {
    NewRoot root{memory_folder("755")};
};

RootBuilder::RootBuilder(Fd mounts_beneath) : mounts_beneath_(std::move(mounts_beneath)) {
    checked(::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr),
            "set up the mount namespace");
    const mode_t callers_mask = ::umask(0);
    begun_ = std::make_unique<Begun>();
    for (const Mount& mount : usual_mounts()) begun_->root.add(mount);
    ::umask(callers_mask);
}

RootBuilder::~RootBuilder() = default;

RootBuilder::Built RootBuilder::finish(std::vector<Mount> mounts) && {
    const auto is_usual = [](const Mount& mount) {
        return mount.kind == Mount::Kind::standard_devices || mount.kind == Mount::Kind::processes;
    };
    const bool shows_whole_host =
        !mounts.empty() && mounts[0].place == "/" && !mounts[0].source.empty();
    if (!shows_whole_host &&
        std::ranges::count_if(mounts, is_usual) == std::ssize(usual_mounts())) {
        std::erase_if(mounts, is_usual);
    } else {
        begun_->root.abandon();
        begun_->root = NewRoot(shows_whole_host ? view_of_host(mounts[0]) : memory_folder("755"));
    }
    NewRoot& root = begun_->root;
    const mode_t callers_mask = ::umask(0);
    const std::map<std::string, Fd> shared = borrow_copies(mounts, mounts_beneath_);
    for (const Mount& mount : mounts) {
        if (mount.kind == Mount::Kind::private_copy && mount.layers.empty()) {
            root.add_shared_copy(shared.at(mount.place), mount);
        } else if (mount.place != "/") {
            root.add(mount);
        }
    }
    root.enter();
    ::umask(callers_mask);
    return std::move(root.built);
}

std::vector<Mount> RootBuilder::usual_mounts() {
    return {{Mount::Kind::standard_devices, "/dev"}, {Mount::Kind::processes, "/proc"}};
}

} // namespace cordon::sandbox
