#include "platform/posix/name_rules.hpp"

#include "platform/posix/folder.hpp"

#include <utf8proc.h>

#include <functional>

#ifdef __linux__
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#endif

namespace cordon::posix {
namespace {

enum class CaseRule {
    exact,      ///< Names are compared byte by byte.
    keeps_case, ///< It may still ignore other differences.
    ignores_case,
    unknown
};

bool is_ascii(std::string_view name) {
    return std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string in_other_case(std::string_view name) {
    std::string other(name);
    for (char& c : other) {
        if (is_letter(c)) c = static_cast<char>(c ^ ('a' - 'A'));
    }
    return other;
}

bool exists(const AbsolutePath& path) { return type_of(path) != 0; }

/// Linux's own file systems say so with a flag on each folder.
std::optional<CaseRule> declared_case_rule([[maybe_unused]] const AbsolutePath& folder) {
#ifdef __linux__
    constexpr auto have_flag = std::to_array<std::uint32_t>(
        {EXT4_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, BTRFS_SUPER_MAGIC, PROC_SUPER_MAGIC,
         SYSFS_MAGIC, DEVPTS_SUPER_MAGIC, RAMFS_MAGIC});
    const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct statfs system{};
    if (::fstatfs(opened.get(), &system) != 0 ||
        !std::ranges::contains(have_flag, static_cast<std::uint32_t>(system.f_type)))
        return std::nullopt;
    int flags = 0;
    if (::ioctl(opened.get(), FS_IOC_GETFLAGS, &flags) != 0 && errno != ENOTTY) return std::nullopt;
    return (flags & FS_CASEFOLD_FL) != 0 ? CaseRule::ignores_case : CaseRule::exact;
#else
    return std::nullopt;
#endif
}

/// Looks one of the folder's entries up in the other case.
CaseRule observed_case_rule(const AbsolutePath& folder) {
    const std::vector<FolderEntry> entries = entries_of(folder);
    for (const FolderEntry& entry : entries) {
        const std::string other = in_other_case(entry.name);
        if (other == entry.name) continue;
        if (exists(folder / other)) {
            const bool is_own_entry = std::ranges::contains(entries, other, &FolderEntry::name);
            return is_own_entry ? CaseRule::keeps_case : CaseRule::ignores_case;
        }
        if (exists(folder / entry.name)) return CaseRule::keeps_case; // It has not just gone.
    }
    return CaseRule::unknown;
}

/// A folder that is absent or empty is taken to be like its parent on the same disk.
CaseRule case_rule_of(const AbsolutePath& folder) {
    struct stat own{};
    if (::stat(folder.c_str(), &own) != 0)
        return errno == ENOENT && !folder.is_root() ? case_rule_of(folder.parent())
                                                    : CaseRule::unknown;
    if (const auto declared = declared_case_rule(folder)) return *declared;
    if (::access(folder.c_str(), R_OK) != 0) return CaseRule::unknown;
    const CaseRule observed = observed_case_rule(folder);
    struct stat outer{};
    const bool is_like_parent = observed == CaseRule::unknown && !folder.is_root() &&
                                ::stat(folder.parent().c_str(), &outer) == 0 &&
                                outer.st_dev == own.st_dev;
    return is_like_parent ? case_rule_of(folder.parent()) : observed;
}

} // namespace

std::string folded(std::string_view name) {
    const std::string_view before_stream = name.substr(0, name.find(':'));
    const std::string_view bare = before_stream.substr(0, before_stream.find_last_not_of(". ") + 1);
    if (!bare.empty()) name = bare;
    if (is_ascii(name)) return lowercase(name);

    utf8proc_uint8_t* mapped = nullptr;
    const auto how =
        static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    const utf8proc_ssize_t size = ::utf8proc_map(
        reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &mapped, how);
    const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
    if (size < 0) return lowercase(name); // It is not UTF-8.
    return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)};
}

std::string stored_name(const AbsolutePath& path) {
    const std::string name(path.name());
    const AbsolutePath folder = path.parent();
    // Listing a folder is costly, and one more look-up nearly always shows that it is needless.
    const std::string other = in_other_case(name);
    const bool is_plain = is_ascii(name) && !name.contains('~');
    if (is_plain && (other == name || !exists(folder / other))) return name;
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || declared_case_rule(folder) == CaseRule::exact)
        return name;

    // Inode numbers come last, because FUSE may give each spelling its own.
    const std::vector<FolderEntry> entries = entries_of(folder);
    using Test = std::function<bool(const FolderEntry&)>;
    const std::string lowered = lowercase(name);
    const std::string bare = folded(name);
    for (const Test& is_it :
         {Test([&](const FolderEntry& entry) { return entry.name == name; }),
          Test([&](const FolderEntry& entry) { return lowercase(entry.name) == lowered; }),
          Test([&](const FolderEntry& entry) { return folded(entry.name) == bare; }),
          Test([&](const FolderEntry& entry) { return entry.inode == status.st_ino; })}) {
        if (const auto found = std::ranges::find_if(entries, is_it); found != entries.end())
            return found->name;
    }
    return name;
}

Likeness compare_names(const AbsolutePath& folder, std::string_view name, std::string_view other) {
    if (declared_case_rule(folder) == CaseRule::exact) return Likeness::different;
    const bool has_name = exists(folder / name);
    if (has_name != exists(folder / other)) return Likeness::different;
    if (has_name) {
        if (::access(folder.c_str(), R_OK) != 0) return Likeness::possibly_same;
        const bool is_one = stored_name(folder / name) == stored_name(folder / other);
        return is_one ? Likeness::same : Likeness::different;
    }
    // Only making one of them would tell for certain.
    switch (case_rule_of(folder)) {
    case CaseRule::exact: return Likeness::different;
    case CaseRule::keeps_case:
        return is_ascii(name) && is_ascii(other) ? Likeness::different : Likeness::possibly_same;
    case CaseRule::ignores_case:
        return lowercase(name) == lowercase(other) ? Likeness::same : Likeness::possibly_same;
    case CaseRule::unknown: break;
    }
    return Likeness::possibly_same;
}

bool may_have_other_spellings(const AbsolutePath& folder, std::string_view name) {
    const CaseRule rule = case_rule_of(folder);
    return rule != CaseRule::exact && !(rule == CaseRule::keeps_case && is_ascii(name));
}

} // namespace cordon::posix
