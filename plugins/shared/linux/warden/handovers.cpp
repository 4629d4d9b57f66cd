#include "linux/warden/handovers.hpp"

#include "cordon/path.hpp"
#include "linux/common/kernel.hpp"

namespace cordon::sandbox {
namespace {

void remove_if_same(const std::string& path, const Fd& file) {
    const Fd folder = kernel::open_without_links(std::string(parent_of(path)), O_PATH);
    const std::string name(last_name_of(path));
    const Fd named(::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (FileId::of(named.get()) == FileId::of(file.get()))
        ::unlinkat(folder.get(), name.c_str(), 0);
}

} // namespace

Reply Handovers::give(const Call& call, Reply reply) {
    struct stat status{};
    or_fail(::fstat(reply.fd.get(), &status));
    const FileId file = FileId::of(status);
    const bool is_stored = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    if (reply.may_be_changed && S_ISREG(status.st_mode)) call.caller().note_writable(file);

    // A program cannot be run while it is open for writing, and the other end of a pipe or terminal
    // sees the last close.
    const bool is_program = reply.may_be_changed && (status.st_mode & 0111) != 0;
    const bool may_close_late = (S_ISSOCK(status.st_mode) || (is_stored && !is_program)) &&
                                !reply.truncates && !reply.is_watched_for_close;
    if (may_close_late) {
        const auto entry = being_given_.lock()->insert(file);
        // Linux before 5.14 cannot give and answer in one step.
        const bool is_given = call.give(reply.fd, reply.value, kernel::seccomp_addfd_send) >= 0;
        if (is_given) reply.fd = Fd();
        being_given_.lock()->erase(entry);
        closed_.notify_all();
        if (is_given) return Reply::elsewhere();
    }

    Reply given = Reply::of(call.give(reply.fd, reply.value));
    if (given.value >= 0 && reply.truncates && ::ftruncate(reply.fd.get(), 0) != 0)
        given = Reply::failure(errno);
    if (given.value < 0 && !reply.made_path.empty()) remove_if_same(reply.made_path, reply.fd);
    if (given.value >= 0 || call.is_waiting()) return given;
    return is_stored ? Reply::failure(EINTR) : std::move(reply);
}

Reply Handovers::let_lock(const Call& call, bool may_wait) {
    struct stat status{};
    const bool is_any_given = !being_given_.lock()->empty();
    if (is_any_given && ::stat(call.caller().link_to(call.integer(0)).c_str(), &status) == 0) {
        auto files = being_given_.lock();
        closed_.wait(files.lock, [&] { return !files->contains(FileId::of(status)); });
    }
    return may_wait ? Reply::proceed().interruptible() : Reply::proceed();
}

} // namespace cordon::sandbox
