// undo.hpp, for the systems where no backend records changes.
#include "undo/undo.hpp"

namespace cordon::undo {

void CommandSteps::prepare() {}
int CommandSteps::begin(const std::string& /*command_line*/, bool /*stands_alone*/) { return -1; }
std::string CommandSteps::conclude() noexcept { return {}; }

void keep_before_edit(const Project& /*project*/, const AbsolutePath& /*folder*/,
                      const AbsolutePaths& /*files*/) {}
std::string record_edit(const Project& /*project*/, const AbsolutePath& /*folder*/,
                        const std::string& /*name*/) {
    return {};
}

std::string review(const Project& /*project*/, const LoadPolicy& /*load_policy*/,
                   const ReviewOptions& options) {
    return options.wants_json ? "{\"steps\": []}\n"
                              : "no steps: only the Linux backends record changes\n";
}

std::string take_back(const Project& /*project*/, const LoadPolicy& /*load_policy*/,
                      const UndoOptions& /*options*/) {
    throw NotUndone("there is nothing to undo: only the Linux backends record changes");
}

} // namespace cordon::undo
