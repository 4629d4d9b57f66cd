#include "authoring/language_service.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "os/files.hpp"

namespace cordon {

int commands::format(const Invocation& invocation) {
    Paths files = invocation.operands;
    if (files.empty()) files = {find_project({.any_workspace = true}).policy_file};
    int status = 0;
    for (const std::string& file : files) {
        if (file.empty()) throw Error("there is no policy.cordon here or above", "name a file");
        const std::string text =
            file == "-" ? read_standard_input() : os::read_file(Host::current().absolute(file));
        Diagnostics diagnostics;
        const auto tidy = authoring::formatted(std::make_shared<Source>(file, text), diagnostics);
        if (!tidy) throw InvalidPolicy(std::move(diagnostics));
        if (invocation.has("check")) {
            if (*tidy == text) continue;
            print("not formatted: " + printable(file) + "\n");
            status = 1;
        } else if (file == "-") {
            print(*tidy);
        } else if (*tidy != text) {
            os::replace_file(Host::current().absolute(file), *tidy);
        }
    }
    return status;
}

} // namespace cordon
