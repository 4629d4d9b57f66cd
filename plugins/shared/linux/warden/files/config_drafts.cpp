#include "linux/warden/files/config_drafts.hpp"

#include "platform/posix/folder.hpp"

#include <sys/file.h>
#include <sys/mman.h>

#include <thread>

namespace cordon::sandbox {

Fd ConfigDrafts::begin(const Place& place, int flags, mode_t mode) {
    constexpr std::size_t most_open = 64;
    if (open_.size() >= most_open) throw Failure{ENFILE};
    Draft draft{Fd(or_fail(::memfd_create("config", MFD_CLOEXEC))), place.folder.copy()};
    Fd given(or_fail(
        ::open(path_through(draft.text).c_str(), (flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC)));
    // The broker is not told of a close, but this lock ends with the last one.
    or_fail(::flock(given.get(), LOCK_EX));
    const Fd real(
        or_fail(::openat(place.folder.get(), place.name.c_str(),
                         O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode | S_IRUSR | S_IWUSR)));
    struct stat status {};
    or_fail(::fstat(real.get(), &status));
    or_fail(::fchmod(draft.text.get(), status.st_mode & 0777));

    std::thread([this, text = draft.text.copy()] {
        ::flock(text.get(), LOCK_SH);
        const std::scoped_lock turn(serving_);
        settle_closed();
    }).detach();
    open_.push_back(std::move(draft));
    made_.insert(place.path);
    return given;
}

void ConfigDrafts::settle_closed() {
    open_.remove_if([&](const Draft& draft) {
        if (::flock(draft.text.get(), LOCK_SH | LOCK_NB) != 0) return false;
        try {
            claims_.run([&] { put_in_place(draft); });
        } catch (const Failure&) {        // NOLINT(*-empty-catch): no call is left to fail.
        } catch (const std::exception&) { // NOLINT(*-empty-catch)
        }
        claims_.release();
        return true;
    });
}

void ConfigDrafts::put_in_place(const Draft& draft) {
    Place config{.path = AbsolutePath(posix::read_link(path_through(draft.folder)).value_or("/")) /
                         "config"};
    claims_.name(config.path);
    settle(config);
    // It has been removed or replaced meanwhile.
    if (!config.is(S_IFREG) || config.status->st_size != 0 || config.status->st_nlink != 1) return;
    const int folder = config.folder.get();
    try {
        if (!git_.is_bare_config(config.path)) judge_.require(Action::write, config);
        const std::string text = posix::read_all(draft.text.get(), GitRules::largest_config);
        for (const std::string& remote : git_.admit_new_config(config.path, text))
            links_.admit_remote(config.path, remote);
        const Fd file(
            or_fail(::openat(folder, "config", O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)));
        if (!posix::write_all(file.get(), text)) judge_.refuse(Action::write, config.path);
        struct stat written {};
        or_fail(::fstat(draft.text.get(), &written));
        ::fchmod(file.get(), (written.st_mode & 0777) | S_IRUSR);
        ::futimens(file.get(), std::array{written.st_atim, written.st_mtim}.data());
    } catch (const Failure&) {
        // An empty file would pass for what the command wrote.
        if (git_.is_bare_config(config.path)) ::unlinkat(folder, "config", 0);
        throw;
    }
}

bool ConfigDrafts::has_made(const Place& place) const {
    return place.is(S_IFREG) && made_.contains(place.path) && git_.is_bare_config(place.path);
}

} // namespace cordon::sandbox
