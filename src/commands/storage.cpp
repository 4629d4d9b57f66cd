#include "workspace/storage.hpp"

#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "support/digest.hpp"

namespace cordon {
namespace {

std::string size_text(std::uintmax_t bytes) {
    return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

std::string name_of(const WorkspaceStorage& storage) {
    if (storage.workspace.empty()) return "(unknown workspace)";
    const bool is_gone = os::kind_of(storage.workspace) == os::Kind::missing;
    return printable(os::to_native(storage.workspace)) + (is_gone ? " (gone)" : "");
}

int show_storage(const Invocation& invocation, const Host& host) {
    Json workspaces = Json::array();
    std::string text = fmt::format("{:>12}{:>12}{:>12}  WORKSPACE\n", "CACHE", "PRIVATE", "UNDO");
    for (const WorkspaceStorage& storage : list_storage(host)) {
        const std::uintmax_t cache = bytes_in(storage.caches);
        const std::uintmax_t copies = bytes_in(storage.copies);
        const std::uintmax_t undo = bytes_in(storage.undo_records);
        workspaces.push_back(
            {{"workspace",
              storage.workspace.empty() ? Json() : Json(os::to_native(storage.workspace))},
             {"cache_bytes", cache},
             {"private_bytes", copies},
             {"undo_bytes", undo},
             {"in_use", storage.is_in_use()}});
        text += fmt::format("{:>12}{:>12}{:>12}  {}\n", size_text(cache), size_text(copies),
                            size_text(undo), name_of(storage));
    }
    invocation.wants_json() ? print_json({{"workspaces", workspaces}}) : print(text);
    return 0;
}

int clear_storage(const Invocation& invocation, const Host& host) {
    // A workspace that has been removed can still be named.
    const std::string& named = invocation.policy.workspace;
    const std::string own_name =
        invocation.has("all")
            ? ""
            : folder_name_for(named.empty() ? find_workspace(invocation.policy, host)
                                            : real_path(host.absolute(named)));
    int status = 0;
    bool is_any_meant = false;
    for (const WorkspaceStorage& storage : list_storage(host)) {
        if (!own_name.empty() && storage.name != own_name) continue;
        is_any_meant = true;
        if (storage.is_in_use()) {
            print_error("cordon: " + name_of(storage) +
                        " is in use\n  help: wait for its commands, or run `cordon session end`\n");
            status = 1;
            continue;
        }
        storage.clear();
        print("cleared: " + name_of(storage) + "\n");
    }
    if (!is_any_meant) print("nothing to clear\n");
    return status;
}

} // namespace

int commands::storage(const Invocation& invocation) {
    const Host host = Host::current();
    if (host.is_inside_cordon)
        throw Error("Cordon's storage is out of a command's reach", "run this outside");
    const std::string verb = invocation.operands.empty() ? "list" : invocation.operands[0];
    if (verb == "list") return show_storage(invocation, host);
    if (verb == "clear") return clear_storage(invocation, host);
    throw Error("unknown request " + ticked(verb),
                "write `cordon storage list`, or `cordon storage clear`");
}

} // namespace cordon
