#include "linux/warden/landlock.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/caller.hpp"
#include "platform/posix/folder.hpp"

#include <linux/landlock.h>

namespace cordon::sandbox {
namespace {

using posix::checked;
using posix::Fd;
using Rights = std::uint64_t;

constexpr Rights refer = 1U << 13U;
constexpr Rights truncate = 1U << 14U;
constexpr Rights resolve_unix = 1U << 16U;
constexpr Rights scope_abstract_sockets_and_signals = 0b11;

constexpr Rights read_file = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr Rights read_all = read_file | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr Rights write_file = LANDLOCK_ACCESS_FS_WRITE_FILE | truncate;
constexpr Rights first_abi = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1;
constexpr Rights write_all = (first_abi & ~read_all) | refer | truncate;

class Ruleset {
public:
    Ruleset(int abi, Rights handled, Rights scopes)
        : handled_(handled & (first_abi | (abi >= kernel::abi_refer ? refer : 0) |
                              (abi >= kernel::abi_truncate ? truncate : 0) |
                              (abi >= kernel::abi_unix_paths ? resolve_unix : 0))) {
        // An older kernel accepts the longer struct as long as what it does not know is zero.
        const std::array<Rights, 3> attributes{handled_, 0, abi >= kernel::abi_scopes ? scopes : 0};
        fd_ = Fd(
            checked(::syscall(SYS_landlock_create_ruleset, attributes.data(), sizeof attributes, 0),
                    "create a Landlock ruleset"));
    }

    /// A rule that cannot be added only grants less, so failures are let pass.
    void allow(int fd, Rights rights) {
        landlock_path_beneath_attr rule{rights & handled_, fd};
        const auto add = [&] {
            return ::syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule,
                             0);
        };
        if (add() == 0 || errno != EINVAL) return;
        rule.allowed_access &= read_file | write_file; // It is not a folder.
        add();
    }

    /// A link that has appeared since the plan was made must not redirect the grant.
    void allow(const std::string& path, Rights rights, int folder = AT_FDCWD) {
        if (const Fd fd = kernel::open_without_links(path, O_PATH, folder)) allow(fd.get(), rights);
    }

    void allow_reading_around(const std::string& path, const Paths& holes) {
        const auto holds_hole = [&](const std::string& folder) {
            return std::ranges::any_of(
                holes, [&](const std::string& hole) { return is_within(hole, folder); });
        };
        if (!holds_hole(path)) return allow(path, read_all);
        const Fd folder(::open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!folder) return;
        allow(folder.get(), LANDLOCK_ACCESS_FS_READ_DIR);
        for (const auto& entry : posix::entries_of(path)) {
            if (const std::string child = join_path(path, entry.name); holds_hole(child)) {
                allow_reading_around(child, holes);
            } else if (entry.type != DT_LNK) {
                allow(entry.name, read_file, folder.get());
            }
        }
    }

    /// So that /dev/stdout and the like can be opened again, wherever the caller pointed them.
    void allow_streams() {
        for (const int stream : {0, 1, 2}) {
            struct stat status{};
            const int mode = ::fcntl(stream, F_GETFL) & (O_ACCMODE | O_PATH);
            if (::fstat(stream, &status) != 0 || S_ISDIR(status.st_mode)) continue;
            if (mode == O_RDONLY || mode == O_RDWR) allow(stream, LANDLOCK_ACCESS_FS_READ_FILE);
            if (mode == O_WRONLY || mode == O_RDWR) allow(stream, write_file);
        }
    }

    Fd take() { return std::move(fd_); }

private:
    Rights handled_;
    Fd fd_;
};

} // namespace

Fd command_ruleset(const Orders& orders) {
    if (orders.landlock_abi == 0) return {};
    const FileGrants& files = orders.files;
    Ruleset rules(orders.landlock_abi, ~Rights{0}, scope_abstract_sockets_and_signals);
    for (const std::string& tree : files.readable) rules.allow_reading_around(tree, files.holes);
    for (const std::string& device : files.devices) rules.allow(device, read_file | write_file);
    rules.allow_streams();
    // Above the mounts are only the folders that lead to them.
    if (orders.has_namespaces) rules.allow("/", LANDLOCK_ACCESS_FS_READ_DIR);
    if (files.has_private_tmp) rules.allow("/tmp", read_all);
    if (files.has_private_dev) {
        rules.allow("/dev/shm", read_all);
        rules.allow("/dev/pts", read_file | write_file);
    }
    return rules.take();
}

void confine_warden(const Orders& orders, const Fd& undo_records) {
    // Under the first ABI, a confined process cannot move a file to another folder.
    if (orders.landlock_abi < kernel::abi_refer) return;
    Ruleset rules(orders.landlock_abi, write_all, 0);
    for (const std::string& tree : orders.files.writable) rules.allow(tree, write_all);
    if (undo_records) rules.allow(undo_records.get(), write_all);
    rules.allow("/dev", orders.files.has_private_dev ? write_all : write_file);
    if (orders.files.has_private_tmp) rules.allow("/tmp", write_all);
    if (!Caller::can_copy_directly()) rules.allow("/proc", write_file);
    rules.allow_streams();
    checked(::syscall(SYS_landlock_restrict_self, rules.take().get(), 0), "confine the warden");
}

} // namespace cordon::sandbox
