#include "linux/warden/files/metadata_calls.hpp"

#include "linux/common/kernel.hpp"

#include <linux/limits.h>
#include <linux/posix_acl_xattr.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include <csignal>
#include <cstring>

namespace cordon::sandbox {
namespace {

using Needs = HardLinks::Needs;
using Times = std::optional<std::array<timespec, 2>>;

/// Setting an access control list sets the mode too. The owner's entry comes first.
mode_t owner_mode_in_acl(std::string_view value) {
    posix_acl_xattr_entry owner{};
    constexpr std::size_t start = sizeof(posix_acl_xattr_header);
    if (value.size() < start + sizeof owner) return S_IRWXU; // An empty list leaves the mode alone.
    std::memcpy(&owner, value.data() + start, sizeof owner);
    return static_cast<mode_t>(le16toh(owner.e_perm)) << 6U;
}

class Change {
public:
    Change(FileContext& context, const Call& call) : context_(context), call_(call) {}

    [[nodiscard]] Place path(bool follows = true) const {
        return locate_at(context_, call_, {AT_FDCWD, 0}, 0, follows);
    }
    [[nodiscard]] Place descriptor() const {
        if (call_.integer(0) < 0) throw Failure{EBADF};
        if (Caller::can_borrow()) {
            Fd file = call_.caller().borrow(call_.integer(0));
            const int flags = ::fcntl(file.get(), F_GETFL);
            if ((flags & O_PATH) != 0) throw Failure{EBADF};
            // Unpacking sets each file's times and mode just after it was judged.
            struct stat status{};
            if ((flags & O_ACCMODE) != O_RDONLY && ::fstat(file.get(), &status) == 0 &&
                status.st_nlink == 1 && FileId::of(status) == call_.caller().last_writable())
                return {.status = status, .handle = std::move(file), .is_judged = true};
        }
        return context_.resolver.resolve_descriptor(call_, call_.integer(0));
    }
    [[nodiscard]] Place path_at(int flags) const {
        if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) throw Failure{EINVAL};
        return locate_at(context_, call_, {call_.integer(0), 1}, flags,
                         (flags & AT_SYMLINK_NOFOLLOW) == 0);
    }
    [[nodiscard]] Place path_at_or_descriptor(int flags) const {
        return call_.argument(1) == 0 ? descriptor() : path_at(flags);
    }

    Reply mode(Place place, std::size_t index) {
        const auto mode = static_cast<mode_t>(call_.argument(index));
        if (place.is_judged) return Reply::of(::fchmod(place.handle.get(), mode));
        // `chmod -R u+w .` passes over guarded files too, and changes nothing in them.
        const bool is_guarded =
            place.status &&
            context_.judge.decide(Action::write, place.path).reason == Decision::Reason::guarded;
        const bool is_same = place.status && ((place.status->st_mode ^ mode) & 07777) == 0;
        if (is_guarded && is_same) return {};
        const bool stays_readable = (mode & S_IRUSR) != 0;
        if (!context_.git.may_change_mode(place, mode) &&
            !(stays_readable && context_.shared.drafts.has_made(context_, place)))
            require(place);
        // Installers set modes that are right already, and that is not worth a copy.
        if (is_same && place.is(S_IFREG) && HardLinks::has_other_names(place) && is_users(place))
            return {};
        context_.hard_links.prepare_change(place, Needs::ownership);
        if (!is_same) context_.recording.before_changing_metadata(place);
        if (place.is(S_IFDIR)) context_.judge.require_folder_open(place.path, mode);
        if (place.is(S_IFLNK)) return Reply::failure(EOPNOTSUPP);
        if (!place.handle) { // The quick way, from Linux 6.6.
            const long result = ::syscall(kernel::sys_fchmodat2, place.folder.get(),
                                          place.name.c_str(), mode, AT_SYMLINK_NOFOLLOW);
            if (result == 0 || (errno != ENOSYS && errno != EPERM)) return Reply::of(result);
        }
        return Reply::of(::chmod(path_through(hold(place)).c_str(), mode));
    }

    Reply owner(Place place, std::size_t index) {
        prepare(place, Needs::ownership);
        const auto [fd, name, flags] = at(place);
        const auto user = static_cast<uid_t>(call_.argument(index));
        const auto group = static_cast<gid_t>(call_.argument(index + 1));
        if (::fchownat(fd, name, user, group, flags) == 0) return {};
        if (errno != EINVAL && errno != EPERM) return Reply::failure(errno);
        // In a namespace, the kernel calls every other id invalid.
        context_.shared.launcher.send(
            message::ClosedFeature{message::ClosedFeature::Feature::other_ids, call_.command()});
        return Reply::failure(EPERM);
    }

    Reply times(Place place, const Times& times) {
        if (place.is_judged)
            return Reply::of(::futimens(place.handle.get(), times ? times->data() : nullptr));
        // `touch /dev/null` is harmless, and common enough.
        if (!times && is_device_path(place.path) &&
            context_.judge.decide(Action::write, place.path).allowed())
            return {};
        if (!context_.shared.drafts.has_made(context_, place))
            prepare(place, is_users(place) ? Needs::ownership : Needs::write_access);
        context_.recording.before_changing_metadata(place);
        const auto [fd, name, flags] = at(place);
        return Reply::of(::utimensat(fd, name, times ? times->data() : nullptr, flags));
    }

    Reply size(Place place) {
        const auto size = static_cast<off_t>(call_.argument(1));
        if (size < 0) return Reply::failure(EINVAL);
        prepare(place, Needs::write_access);
        context_.recording.before_writing(place, Recording::Writing::anywhere);
        const Fd file = hold(place);
        // The kernel would go by the broker's limit.
        if (place.is(S_IFREG) && size > place.status->st_size &&
            static_cast<rlim_t>(size) > call_.caller().limit(RLIMIT_FSIZE)) {
            or_fail(::access(path_through(file).c_str(), W_OK));
            ::tgkill(call_.process(), call_.thread(), SIGXFSZ);
            return Reply::failure(EFBIG);
        }
        return Reply::of(::truncate(path_through(file).c_str(), size));
    }

    Reply set_attribute(Place place) {
        if (call_.argument(3) > XATTR_SIZE_MAX) return Reply::failure(E2BIG);
        std::string value(call_.argument(3), '\0');
        call_.read(2, value.data(), value.size());
        const std::string name = call_.text(1);
        prepare(place, needs_of_attribute(name));
        // An access control list sets the mode too.
        if (name == "system.posix_acl_access") context_.recording.before_changing_metadata(place);
        if (place.is(S_IFDIR) && name == "system.posix_acl_access")
            context_.judge.require_folder_open(place.path, owner_mode_in_acl(value));
        return Reply::of(::setxattr(path_through(hold(place)).c_str(), name.c_str(), value.data(),
                                    value.size(), call_.integer(4)));
    }

    Reply remove_attribute(Place place) {
        const std::string name = call_.text(1);
        prepare(place, needs_of_attribute(name));
        return Reply::of(::removexattr(path_through(hold(place)).c_str(), name.c_str()));
    }

    template <class Stored, class Convert>
    [[nodiscard]] Times read_times(std::size_t index, Convert convert) const {
        if (call_.argument(index) == 0) return std::nullopt;
        const auto stored = call_.object<std::array<Stored, 2>>(index);
        return std::array<timespec, 2>{convert(stored[0]), convert(stored[1])};
    }

private:
    static bool is_users(const Place& place) {
        return place.status && place.status->st_uid == ::geteuid();
    }

    static Needs needs_of_attribute(std::string_view name) {
        return name.starts_with("user.") ? Needs::write_access : Needs::ownership;
    }

    /// Judges the change, and makes sure that it stays with this name.
    void prepare(Place& place, Needs needs) {
        if (place.is_judged) return;
        require(place);
        context_.hard_links.prepare_change(place, needs);
    }

    void require(const Place& place) {
        Judge& judge = context_.judge;
        judge.require_reachable(Action::write, place, true);
        if (place.wants_folder && !place.is(S_IFDIR)) throw Failure{ENOTDIR};
        const bool is_own_terminal =
            context_.orders.files.has_private_dev && is_within(place.path, "/dev/pts");
        if (is_device_path(place.path) && !is_own_terminal) throw Failure{EPERM};
        if (!place.handle) return judge.require(Action::write, place);
        if (!may_use_unnamed(context_, place, Action::write)) throw Failure{EPERM};
    }

    /// The descriptor, name and flags with which an *at call reaches `place` and follows no link.
    static std::tuple<int, const char*, int> at(const Place& place) {
        if (place.handle) return {place.handle.get(), "", AT_EMPTY_PATH};
        return {place.folder.get(), place.name.c_str(), AT_SYMLINK_NOFOLLOW};
    }

    /// For calls that have no way to refuse a link.
    static Fd hold(const Place& place) {
        if (place.handle) return place.handle.copy();
        return Fd(or_fail(
            ::openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
    }

    FileContext& context_;
    const Call& call_;
};

} // namespace

std::optional<Reply> change_metadata(FileContext& context, const Call& call) {
    Change change(context, call);
    switch (call.number()) {
#ifdef SYS_chmod // Newer architectures have only the *at calls.
    case SYS_chmod: return change.mode(change.path(), 1);
    case SYS_chown: return change.owner(change.path(), 1);
    case SYS_lchown: return change.owner(change.path(false), 1);
    case SYS_utime:
        return change.times(change.path(),
                            change.read_times<time_t>(1, [](time_t t) { return timespec{t, 0}; }));
    case SYS_utimes:
    case SYS_futimesat: {
        const bool is_at = call.number() == SYS_futimesat;
        const auto convert = [](timeval t) {
            return timespec{t.tv_sec, std::clamp(t.tv_usec, -1L, 1'000'000L) * 1000};
        };
        return change.times(is_at ? change.path_at_or_descriptor(0) : change.path(),
                            change.read_times<timeval>(is_at ? 2 : 1, convert));
    }
#endif
    case SYS_fchmod: return change.mode(change.descriptor(), 1);
    case SYS_fchmodat: return change.mode(change.path_at(0), 2);
    case kernel::sys_fchmodat2: return change.mode(change.path_at(call.integer(3)), 2);
    case SYS_fchown: return change.owner(change.descriptor(), 1);
    case SYS_fchownat: return change.owner(change.path_at(call.integer(4)), 2);
    case SYS_utimensat:
        return change.times(change.path_at_or_descriptor(call.integer(3)),
                            change.read_times<timespec>(2, std::identity()));
    case SYS_truncate: return change.size(change.path());
    case SYS_setxattr: return change.set_attribute(change.path());
    case SYS_lsetxattr: return change.set_attribute(change.path(false));
    case SYS_fsetxattr: return change.set_attribute(change.descriptor());
    case SYS_removexattr: return change.remove_attribute(change.path());
    case SYS_lremovexattr: return change.remove_attribute(change.path(false));
    case SYS_fremovexattr: return change.remove_attribute(change.descriptor());
    default: return std::nullopt;
    }
}

} // namespace cordon::sandbox
