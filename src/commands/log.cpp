#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "platform/library_path.hpp"

#include <fstream>

namespace cordon {
namespace {

std::string summary_of(const Json& record) {
    const auto text = [&](const char* key) {
        const auto found = record.find(key);
        return found == record.end() || found->is_null() ? ""
               : found->is_string()                      ? found->get<std::string>()
                                                         : json_text(*found);
    };
    const std::string event = text("event");
    std::string details =
        event == "run" ? text("command") + " on " + text("backend") + " in " + text("workspace")
        : event == "refusal"  ? text("action") + " " + text("target") + ": " + text("reason")
        : event == "approval" ? text("target") + ": " + text("answer")
        : event == "bypass"   ? "confirmed: " + text("confirmed")
        : event == "outcome"  ? "status " + text("status") + " " + text("note")
                              : json_text(record);
    return printable(
               trim(fmt::format("{}  {}  {:<9}{}", text("time"), text("run"), event, details))) +
           "\n";
}

} // namespace

int commands::log(const Invocation& invocation) {
    const Host host = Host::current();
    const std::string path = invocation.operands.empty() ? load_settings(host).audit_log
                                                         : host.absolute(invocation.operands[0]);
    if (path.empty())
        throw Error("there is no audit log",
                    "set `audit-log` in " + printable(join_path(host.config_dir, "config.toml")));
    std::ifstream file(library_path(path), std::ios::binary);
    if (!file) throw Error("cannot read " + ticked(path));
    std::string line;
    for (std::size_t number = 1; std::getline(file, line); ++number) {
        // A full disk can cut a record short, and the next one then starts on the same line.
        const auto start = line.rfind(R"({"format":)");
        const Json record = try_parse_json(start == std::string::npos ? line : line.substr(start));
        if ((start != 0 || !record.is_object()) && !trim(line).empty())
            print_error(
                fmt::format("cordon: {}:{}: skipped a damaged record\n", printable(path), number));
        if (!record.is_object() ||
            (invocation.has("refusals") && record.value("event", Json()) != "refusal"))
            continue;
        print(invocation.wants_json() ? json_text(record) + "\n" : summary_of(record));
    }
    return 0;
}

} // namespace cordon
