#include "platform/linux/undo/journal.hpp"

#include <chrono>
#include <cstring>

namespace cordon::undo {

FileState FileState::of(const struct stat& status) {
    return {status.st_mode,
            static_cast<std::uint32_t>(status.st_nlink),
            static_cast<std::uint64_t>(status.st_size),
            status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
            status.st_dev,
            status.st_ino,
            status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

FileState FileState::at(int folder, const std::string& name) {
    struct stat status{};
    return ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0
               ? of(status)
               : FileState{};
}

std::string bytes_of(Header header, std::string_view path, std::string_view other) {
    header.path_size = static_cast<std::uint32_t>(path.size());
    header.other_size = other.size();
    header.time = nanoseconds_now();
    return std::string(reinterpret_cast<const char*>(&header), sizeof header)
        .append(path)
        .append(other);
}

Header seal_of(const Totals& totals) {
    return {.event = Event::sealed,
            .state = {.links = totals.removed, .size = totals.bytes, .inode = totals.lost}};
}

std::vector<Entry> read_journal(const std::string& path) {
    const std::string bytes = posix::read_file(path);
    std::vector<Entry> entries;
    for (std::string_view left = bytes; left.size() >= sizeof(Header);) {
        Header header;
        std::memcpy(&header, left.data(), sizeof header);
        left.remove_prefix(sizeof header);
        if (header.path_size > left.size() || header.other_size > left.size() - header.path_size)
            break;
        entries.push_back({header, std::string(left.substr(0, header.path_size)),
                           std::string(left.substr(header.path_size, header.other_size))});
        left.remove_prefix(header.path_size + header.other_size);
        if (header.event == Event::cancelled && header.number < entries.size())
            entries[header.number].event = Event::cancelled;
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.event == Event::cancelled; });
    return entries;
}

std::optional<Totals> read_totals(const std::string& path) {
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    Header last;
    const off_t start = ::lseek(file.get(), -static_cast<off_t>(sizeof last), SEEK_END);
    // No path has a zero byte, so the end of another entry cannot pass for this.
    if (start < 0 || ::read(file.get(), &last, sizeof last) != sizeof last ||
        last.event != Event::sealed || last.path_size != 0 || last.other_size != 0 ||
        last.number != 0 || last.state.mode != 0)
        return std::nullopt;
    return Totals{last.state.size, last.state.links, last.state.inode};
}

std::int64_t nanoseconds_now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

} // namespace cordon::undo
