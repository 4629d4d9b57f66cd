#include "platform/linux/undo/content.hpp"

#include <boost/crc.hpp>
#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include <cstring>

namespace cordon::undo {
namespace {

constexpr std::size_t block_bytes = 1 << 16;

Fd new_file(const Fd& step, const std::string& name) {
    Fd file(::openat(step.get(), name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    ::fchmod(file.get(), 0600); // The broker may have a command's umask.
    return file;
}

/// Fills `block` as far as the file goes.
std::string_view read_block(const Fd& file, std::uint64_t offset, std::string& block) {
    const ssize_t count =
        ::pread(file.get(), block.data(), block.size(), static_cast<off_t>(offset));
    return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

/// Returns how many bytes it wrote. Unset if a new base would serve better.
std::optional<std::uint64_t> write_differing_blocks(const Fd& file, const FileState& state,
                                                    const Fd& base, const Fd& blocks) {
    const FileState of_base = FileState::at(base.get(), "");
    // A base has its file's time, as it was when it was copied.
    if (of_base.size == state.size && of_base.modified == state.modified) return 0;
    std::string now(block_bytes, '\0');
    std::string then(block_bytes, '\0');
    std::uint64_t written = 0;
    for (std::uint64_t offset = 0; offset < state.size; offset += block_bytes) {
        const std::string_view block = read_block(file, offset, now).substr(0, state.size - offset);
        if (read_block(base, offset, then).starts_with(block) && !block.empty()) continue;
        written += sizeof offset + block.size();
        if (block.size() != std::min<std::uint64_t>(block_bytes, state.size - offset) ||
            written > state.size / 4 ||
            !posix::write_all(blocks.get(),
                              {reinterpret_cast<const char*>(&offset), sizeof offset}) ||
            !posix::write_all(blocks.get(), block))
            return std::nullopt;
    }
    return written;
}

/// Makes the whole copy `name` the base of its file from now on.
void offer_as_base(const Fd& step, const std::string& name, const FileState& state,
                   const std::string& base_name) {
    // A file that changed this very moment could change again, and keep its time.
    constexpr std::int64_t clock_tick = 20'000'000;
    const std::int64_t modified = nanoseconds_now() - state.modified < clock_tick
                                      ? 0
                                      : std::max<std::int64_t>(state.modified, 0);
    const timespec time{modified / 1'000'000'000, modified % 1'000'000'000};
    ::utimensat(step.get(), name.c_str(), std::array{time, time}.data(), 0);
    ::unlinkat(step.get(), base_name.c_str(), 0);
    ::linkat(step.get(), name.c_str(), step.get(), base_name.c_str(), 0);
}

} // namespace

Fd open_to_read(int folder, const std::string& name) {
    constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    Fd file(::openat(folder, name.c_str(), flags | O_NOFOLLOW));
    if (file || errno != EACCES) return file;
    const Fd held(::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const FileState state = FileState::at(held.get(), "");
    const std::string path = "/proc/self/fd/" + std::to_string(held.get());
    if (!state.is(S_IFREG) || (state.mode & S_IRUSR) != 0 ||
        ::chmod(path.c_str(), state.mode | S_IRUSR) != 0)
        return {};
    file = Fd(::open(path.c_str(), flags));
    ::chmod(path.c_str(), state.mode);
    return file;
}

KeptContent keep_content(const Fd& file, const FileState& state, const Fd& step,
                         std::uint64_t number) {
    const std::string name = std::to_string(number);
    const Fd copy = new_file(step, name);
    const bool is_large = state.size > large_file_bytes;
    if (is_large && ::ioctl(copy.get(), FICLONE, file.get()) == 0) return {Kept::whole, state.size};

    const std::string base_name = std::string("../") + bases_name + "/" +
                                  std::to_string(state.device) + "-" + std::to_string(state.inode);
    const std::string own_base = name + ".base";
    if (is_large && ::linkat(step.get(), base_name.c_str(), step.get(), own_base.c_str(), 0) == 0) {
        const Fd base(::openat(step.get(), own_base.c_str(), O_RDONLY | O_CLOEXEC));
        if (const auto bytes = write_differing_blocks(file, state, base, copy))
            return {Kept::blocks, *bytes};
        ::unlinkat(step.get(), own_base.c_str(), 0);
    }
    if (::ftruncate(copy.get(), 0) != 0 || !copy_bytes(file, copy, state.size)) {
        ::unlinkat(step.get(), name.c_str(), 0);
        return {};
    }
    copy_attributes(file, copy);
    if (is_large) offer_as_base(step, name, state, base_name);
    return {Kept::whole, state.size};
}

bool restore_content(const std::string& path, Kept kept, std::uint64_t size, const Fd& file) {
    const Fd source = open_to_read(AT_FDCWD, path);
    if (!source) return false;
    if (kept == Kept::whole) {
        copy_attributes(source, file);
        return copy_bytes(source, file, size);
    }
    const Fd base(::open((path + ".base").c_str(), O_RDONLY | O_CLOEXEC));
    if (!base || !copy_bytes(base, file, std::min(size, FileState::at(base.get(), "").size)))
        return false;
    copy_attributes(base, file);
    std::string piece(sizeof size + block_bytes, '\0');
    for (std::uint64_t at = 0;; at += piece.size()) {
        const std::string_view read = read_block(source, at, piece);
        if (read.size() <= sizeof size) return read.empty();
        off_t offset = 0;
        std::memcpy(&offset, read.data(), sizeof offset);
        const std::string_view block = read.substr(sizeof offset);
        if (::pwrite(file.get(), block.data(), block.size(), offset) != std::ssize(block))
            return false;
    }
}

std::uint64_t checksum_of_end(const Fd& file, std::uint64_t size) {
    std::string block(std::min<std::uint64_t>(size, 4096), '\0');
    const std::string_view end = read_block(file, size - block.size(), block);
    boost::crc_32_type sum;
    sum.process_bytes(end.data(), end.size());
    return sum.checksum();
}

bool copy_bytes(const Fd& from, const Fd& to, std::uint64_t size) {
    ::lseek(to.get(), 0, SEEK_SET);
    // Unlike copy_file_range, this goes from one file system to another.
    for (off_t offset = 0; static_cast<std::uint64_t>(offset) < size;) {
        if (::sendfile(to.get(), from.get(), &offset, size - static_cast<std::uint64_t>(offset)) <=
            0)
            return false;
    }
    return static_cast<bool>(to);
}

void copy_attributes(const Fd& from, const Fd& to) {
    if (::flistxattr(from.get(), nullptr, 0) <= 0) return;
    std::string names(XATTR_LIST_MAX, '\0');
    const ssize_t length = ::flistxattr(from.get(), names.data(), names.size());
    names.resize(length > 0 ? static_cast<std::size_t>(length) : 0);
    std::string value(names.empty() ? 0 : XATTR_SIZE_MAX, '\0');
    for (const std::string_view name : split(names, {"\0", 1})) {
        const ssize_t size = ::fgetxattr(from.get(), name.data(), value.data(), value.size());
        if (size >= 0)
            ::fsetxattr(to.get(), name.data(), value.data(), static_cast<std::size_t>(size), 0);
    }
}

} // namespace cordon::undo
