#include "os/files.hpp"

#include "cordon/path.hpp"
#include "os/system.hpp"
#include "platform/posix/fd.hpp"
#include "platform/posix/remove_tree.hpp"
#include "platform/posix/same_names.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

namespace cordon::os {
namespace {

namespace fs = std::filesystem;
using posix::failure;
using posix::Fd;
using posix::write_all;

/// Writes `text` beside `path` under another name, and returns that name.
std::string write_draft(const std::string& path, std::string_view text) {
    std::string draft = path + "." + random_text(8);
    const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file) throw failure("write", path);
    struct stat old{};
    if (::stat(path.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & 07777);
    if (write_all(file.get(), text) && ::fsync(file.get()) == 0) return draft;
    const int error = errno;
    ::unlink(draft.c_str());
    errno = error;
    throw failure("write", path);
}

std::FILE* open_stream(const std::string& path, int flags, const char* mode) {
    const int file = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
    if (file < 0) throw failure("open", path);
    return ::fdopen(file, mode);
}

/// A command can close any folder of the user's, and what is in it must not then pass for missing.
void require_own_folders_open(std::string path) {
    struct stat status{};
    do {
        path = parent_of(path);
    } while (::lstat(path.c_str(), &status) != 0 && path.rfind('/') != std::string::npos &&
             path != "/");
    if (status.st_uid == ::geteuid() && S_ISDIR(status.st_mode)) {
        throw Error("cannot look into " + ticked(path) + ", which the policy depends on",
                    "run `chmod u+x` on it");
    }
    errno = EACCES;
}

/// The folder that holds `path`, reached from `top` through no link.
Fd open_parent_beneath(const std::string& top, std::string_view path, bool makes_way) {
    constexpr int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    Fd folder(::open(top.c_str(), flags));
    auto names = split(path, "/");
    names.pop_back();
    for (const std::string_view part : names) {
        const std::string name(part);
        Fd next(::openat(folder.get(), name.c_str(), flags));
        if (!next && makes_way) {
            ::unlinkat(folder.get(), name.c_str(), 0);
            ::mkdirat(folder.get(), name.c_str(), 0700);
            next = Fd(::openat(folder.get(), name.c_str(), flags));
        }
        folder = std::move(next);
    }
    return folder;
}

template <class Fill>
void write_beneath(const std::string& folder, std::string_view path, Fill fill) {
    const Fd parent = open_parent_beneath(folder, path, true);
    const std::string name(last_name_of(path));
    // Under another name first, since a run beside this one may be reading the file.
    const std::string draft = name + "." + random_text(8);
    const Fd file(
        ::openat(parent.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file && fill(file.get()) &&
        ::renameat(parent.get(), draft.c_str(), parent.get(), name.c_str()) == 0)
        return;
    const int error = errno;
    ::unlinkat(parent.get(), draft.c_str(), 0);
    errno = error;
    throw failure("write", join_path(folder, path));
}

} // namespace

std::string text_beneath(const std::string& folder, std::string_view path, std::size_t limit) {
    const Fd parent = open_parent_beneath(folder, path, false);
    const Fd file(::openat(parent.get(), std::string(last_name_of(path)).c_str(),
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status{};
    ::fstat(file.get(), &status);
    std::string text(std::min(limit, static_cast<std::size_t>(status.st_size)), '\0');
    const ssize_t count = ::read(file.get(), text.data(), text.size());
    text.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
    return text;
}

void put_beneath(const std::string& folder, std::string_view path,
                 const std::optional<std::string>& text) {
    if (!text) {
        const Fd parent = open_parent_beneath(folder, path, false);
        ::unlinkat(parent.get(), std::string(last_name_of(path)).c_str(), 0);
    } else if (text->empty() || text_beneath(folder, path, text->size() + 1) != *text) {
        write_beneath(folder, path, [&](int file) { return write_all(file, *text); });
    }
}

void copy_beneath(const std::string& folder, std::string_view path, const std::string& source) {
    const std::string text = read_file(source, std::size_t{1} << 30U);
    const timespec time{std::time(nullptr) - age_of(source).count(), 0};
    write_beneath(folder, path, [&](int file) {
        return write_all(file, text) && ::futimens(file, std::array{time, time}.data()) == 0;
    });
}

void link_beneath(const std::string& folder, std::string_view path, const std::string& target) {
    const Fd parent = open_parent_beneath(folder, path, true);
    const std::string name(last_name_of(path));
    const std::string whole = join_path(folder, path);
    if (link_text(whole) == target) return;
    const std::string aside = name + ".replaced-" + random_text(4);
    if (kind_of(whole) == Kind::link) ::unlinkat(parent.get(), name.c_str(), 0);
    ::renameat(parent.get(), name.c_str(), parent.get(), aside.c_str());
    if (::symlinkat(target.c_str(), parent.get(), name.c_str()) != 0 && link_text(whole) != target)
        throw failure("create", whole);
}

Kind kind_of(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) {
        if (errno == EACCES) require_own_folders_open(path);
        return Kind::missing;
    }
    if (S_ISLNK(status.st_mode)) return Kind::link;
    return S_ISDIR(status.st_mode)   ? Kind::folder
           : S_ISREG(status.st_mode) ? Kind::file
                                     : Kind::other;
}

std::string link_text(const std::string& path) { return posix::read_link(path).value_or(""); }

std::string stored_name(const AbsolutePath& path) { return posix::stored_name(path); }

AbsolutePath as_rules_spell(const PathIndex& rules, Action action, const AbsolutePath& path) {
    return posix::deciding_reading(action, posix::SameNames(rules).readings_of(path)).path;
}

bool is_program(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           ::access(path.c_str(), X_OK) == 0;
}

bool can_write(const std::string& path) { return ::access(path.c_str(), W_OK) == 0; }

std::chrono::seconds age_of(const std::string& path) {
    struct stat status{};
    ::lstat(path.c_str(), &status);
    return std::chrono::seconds(std::time(nullptr) - status.st_mtime);
}

std::string read_file(const std::string& path, std::size_t limit) {
    // Opening a FIFO that nobody writes to must not hang.
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) throw failure("read", path);
    ::fcntl(file.get(), F_SETFL, 0);
    std::string text;
    std::array<char, 16384> chunk; // NOLINT(*-member-init): read fills it.
    while (const ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
        if (count < 0) throw failure("read", path);
        text.append(chunk.data(), static_cast<std::size_t>(count));
        if (text.size() > limit) throw too_large(path, limit);
    }
    return text;
}

std::optional<std::string> read_if_present(const std::string& path) {
    if (kind_of(path) == Kind::missing && (errno == ENOENT || errno == ENOTDIR))
        return std::nullopt;
    return read_file(path);
}

void replace_file(const std::string& path, std::string_view text) {
    const std::string real = fs::weakly_canonical(path);
    const std::string draft = write_draft(real, text);
    if (::rename(draft.c_str(), real.c_str()) == 0) return;
    ::unlink(draft.c_str());
    throw failure("replace", path);
}

bool create_file(const std::string& path, std::string_view text) {
    const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file && errno == EEXIST) return false;
    if (!file || !write_all(file.get(), text)) throw failure("write", path);
    return true;
}

void make_private_folder(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) {
        make_folders(std::string(parent_of(path)));
        if ((::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) ||
            ::lstat(path.c_str(), &status) != 0)
            throw failure("create", path);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid())
        throw Error(ticked(path) + " is not a folder of your own", "remove it");
    if ((status.st_mode & 0777) != 0700 && ::chmod(path.c_str(), 0700) != 0)
        throw failure("protect", path);
}

void remove_tree(const std::string& path) { posix::remove_tree(path); }

void require_administrator_only(const std::string& path) {
    std::error_code error;
    for (const std::string& spelling : {path, fs::canonical(path, error).string()}) {
        for (std::string at = spelling; at.size() > 1; at = parent_of(at)) {
            struct stat status{};
            if (::stat(at.c_str(), &status) != 0) throw failure("inspect", at);
            const bool is_shared = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
                                   ((status.st_mode & S_ISVTX) == 0 || at == spelling);
            if (status.st_uid == 0 &&
                (!is_shared || (at != spelling && current_system() == System::macos)))
                continue;
            throw Error(ticked(at) + " must belong to root and be writable by nobody else",
                        "an administrator can run `chown root` and `chmod go-w` on it");
        }
    }
}

bool is_someone_elses(const std::string& path) {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0 && status.st_uid != ::geteuid();
}

bool may_be_planted(const std::string& path) {
    struct stat file{};
    struct stat folder{};
    return ::lstat(path.c_str(), &file) == 0 &&
           ::stat(std::string(parent_of(path)).c_str(), &folder) == 0 &&
           (folder.st_mode & S_IWOTH) != 0 && file.st_uid != ::geteuid() &&
           file.st_uid != folder.st_uid;
}

LineFile::LineFile(const std::string& path, Mode mode)
    : file_(open_stream(path, O_WRONLY | O_CREAT | O_APPEND | (mode == Mode::replace ? O_TRUNC : 0),
                        "a"),
            std::fclose) {}

bool LineFile::write(const std::string& line) const {
    return write_all(::fileno(file_.get()), line + "\n");
}

Claim::Claim(const std::string& folder) : file_(open_stream(folder, O_RDONLY, "r"), std::fclose) {
    ::flock(::fileno(file_.get()), LOCK_SH);
}

bool Claim::is_claimed(const std::string& folder) {
    const Fd opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    return ::flock(opened.get(), LOCK_EX | LOCK_NB) != 0;
}

} // namespace cordon::os
