#include "linux/warden/files/exec_calls.hpp"

#include "linux/warden/process/table.hpp"
#include "platform/posix/folder.hpp"

#include <elf.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>

namespace cordon::sandbox {
namespace {

/// Shared memory has names that look like paths.
bool is_file_mapping(std::string_view name) {
    constexpr auto memory =
        std::to_array<std::string_view>({"/memfd:", "/SYSV", "/dev/zero", "/[aio]"});
    return name.starts_with('/') && std::ranges::none_of(memory, [&](std::string_view start) {
               return name.starts_with(start);
           });
}

/// The loader that a program names, or the interpreter that a script does. Empty if there is none.
std::string interpreter_of(const Fd& file) {
    std::array<char, 257> start{};
    if (::read(file.get(), start.data(), start.size() - 1) < 3) return {};
    if (std::string_view(start.data()).starts_with("#!")) {
        const auto words = split(start.data() + 2, " \t\n");
        return words.empty() ? "" : std::string(words[0]);
    }
    Elf64_Ehdr header{};
    std::memcpy(&header, start.data(), sizeof header);
    if (std::memcmp(start.data(), ELFMAG, SELFMAG) != 0) return {};
    std::vector<Elf64_Phdr> parts(header.e_phnum);
    if (::pread(file.get(), parts.data(), parts.size() * sizeof parts[0],
                static_cast<off_t>(header.e_phoff)) < 0)
        return {};
    const auto loader = std::ranges::find(parts, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type);
    std::array<char, PATH_MAX + 1> path{};
    if (loader == parts.end() ||
        ::pread(file.get(), path.data(), PATH_MAX, static_cast<off_t>(loader->p_offset)) < 0)
        return {};
    return path.data();
}

/// A script that serves as an interpreter is never mapped, and gives away its first line.
void require_readable_interpreters(FileContext& context, const Call& call, const Place& program,
                                   int depth = 0) {
    constexpr int deepest = 5; // The kernel gives up sooner.
    if (!program.is(S_IFREG) || depth == deepest) return;
    const Fd file(program.handle
                      ? ::open(path_through(program.handle).c_str(), O_RDONLY | O_CLOEXEC)
                      : ::openat(program.folder.get(), program.name.c_str(),
                                 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    const std::string interpreter = interpreter_of(file);
    if (interpreter.empty()) return;
    const Place next = context.resolver.resolve(call, AT_FDCWD, interpreter, Resolver::Follow::yes);
    if (next.status && !next.handle) context.judge.require(Action::read, next);
    require_readable_interpreters(context, call, next, depth + 1);
}

} // namespace

void ExecCalls::check_loaded(FileContext& context, pid_t process) {
    const std::string folder = "/proc/" + std::to_string(process) + "/map_files";
    const auto is_readable = [&](const posix::FolderEntry& mapping) {
        const std::string name = posix::read_link(join_path(folder, mapping.name)).value_or("");
        const AbsolutePath path = former_path(name);
        if (!is_file_mapping(name) || context.judge.decide(Action::read, path).allowed())
            return true;
        context.judge.report(Action::read, path);
        return false;
    };
    const auto mappings = posix::list_folder(folder);
    if ((!mappings || !std::ranges::all_of(*mappings, is_readable)) && is_descendant(process))
        ::kill(process, SIGKILL);
}

void ExecCalls::check_debugged(FileContext& context, const Call& call) {
    const auto unchecked = unchecked_.lock();
    std::erase_if(*unchecked, [&](const auto& entry) {
        const auto [thread, process] = entry;
        const bool is_over = thread == call.thread() || ::tgkill(process, thread, 0) != 0;
        check_loaded(context, process);
        return is_over;
    });
}

Reply ExecCalls::execute(FileContext& context, const Call& call) {
    const bool is_at = call.number() == SYS_execveat;
    const int flags = is_at ? call.integer(4) : 0;
    const Place place =
        locate_at(context, call, {is_at ? call.integer(0) : AT_FDCWD, is_at ? 1U : 0U}, flags,
                  (flags & AT_SYMLINK_NOFOLLOW) == 0);
    if (const int error = context.judge.unreachable(Action::read, place, true))
        return Reply::failure(error);
    if (!place.handle) context.judge.require(Action::read, place);
    require_readable_interpreters(context, call, place);

    if (!tracer_.watch(call.thread())) (*unchecked_.lock())[call.thread()] = call.process();
    return Reply::proceed();
}

} // namespace cordon::sandbox
