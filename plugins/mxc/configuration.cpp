#include "mxc/configuration.hpp"

#include "cordon/quoting.hpp"
#include "platform/library_path.hpp"

#include <nlohmann/json.hpp>

namespace cordon::mxc {

using plugin::TreeAccess;
using plugin::Verdict;

Configuration::Configuration(const plugin::Request& request, const plugin::Verdicts& verdicts,
                             std::string containment)
    : request_(request.raw), containment_(std::move(containment)) {
    const bool is_for_linux = containment_ == "bubblewrap";
    if (!is_for_linux && !is_for_windows() && containment_ != "seatbelt") {
        throw Error("unknown containment " + ticked(containment_),
                    "use `bubblewrap`, `seatbelt` or `processcontainer`");
    }
    // On most Windows versions, whether a deny inside a grant holds is disputed.
    trees_ = plugin::plan_trees(request, verdicts, {exists_without_links, !is_for_windows()});
    // MXC makes these itself, and a grant would put the host's in their place.
    std::erase_if(trees_,
                  [](const auto& tree) { return is_within_any(tree.first, {"/proc", "/dev"}); });
    plugin::give_offline_verdicts(request, verdicts);
    verdicts.limit(Resource::time, is_for_linux ? Verdict::exact : Verdict::partial,
                   is_for_linux ? "" : "what the command left running may outlive it");
    verdicts.closed_default(
        Verdict::partial,
        is_for_linux
            ? "MXC always lets the system be read; a write to a folder that leads to a grant, or "
              "into a hidden one, "
              "seems to succeed and vanishes; a socket inside a granted folder can be reached; a "
              "write changes a file under all of its hard links"
            : "MXC always lets the system be read; a write changes a file under all of its hard "
              "links");
}

std::string Configuration::native(const std::string& path) const {
    return is_for_windows() ? to_windows_path(path) : path;
}

std::string Configuration::command_line(const std::string& start_mark) const {
    const std::vector<std::string> argv = plugin::strings_of(request_.argv);
    if (is_for_windows()) return windows_command_line(argv);
    const std::string mark = start_mark.empty() ? "" : ": > " + shell_word(start_mark) + " && ";
    // The Linux executor starts its workload with these three blocked, and env can unblock them.
    const char* unblock =
        containment_ == "bubblewrap"
            ? R"(/usr/bin/env --default-signal=HUP,INT,TERM /bin/sh -c 'exec "$0" "$@"' )"
            : "";
    return mark + "exec " + unblock + cordon::command_line(argv, shell_word);
}

std::string Configuration::json(const std::string& start_mark) const {
    using Json = nlohmann::ordered_json;
    Json files{{"readwritePaths", Json::array()},
               {"readonlyPaths", Json::array()},
               {"deniedPaths", Json::array()}};
    for (const auto& [path, access] : trees_) {
        files[access == TreeAccess::write  ? "readwritePaths"
              : access == TreeAccess::read ? "readonlyPaths"
                                           : "deniedPaths"]
            .push_back(native(path));
    }
    const Json configuration{
        {"version", "1.0.0"},
        {"containment", containment_},
        {"containerId", "cordon-" + short_name_for(request_.temp_dir + start_mark)},
        {"process",
         {{"commandLine", command_line(start_mark)},
          {"cwd", native(request_.working_dir)},
          {"env", plugin::strings_of(request_.environment)}}},
        {"filesystem", files},
        {"network", {{"egress", {{"default", "deny"}}}}},
        {"telemetry", {{"enabled", false}}}};
    try {
        return configuration.dump(2) + "\n";
    } catch (const Json::type_error&) {
        throw Error("MXC takes only UTF-8, and an argument, variable or path is not");
    }
}

} // namespace cordon::mxc
