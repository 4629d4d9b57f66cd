#include "undo/undo.hpp"

#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/failure.hpp"

namespace cordon {
namespace {

std::optional<undo::StepId> step_named(const std::vector<std::string>& words) {
    if (words.empty()) return std::nullopt;
    if (const auto id = parse_number<undo::StepId>(words[0])) return id;
    throw Error(ticked(words[0]) + " is not a step", "`cordon changes` lists their numbers");
}

Project project_outside(const Invocation& invocation) {
    Project project = find_project(invocation.policy);
    if (project.host.is_inside_cordon)
        throw Error("the undo record is out of a command's reach",
                    "ask the user to run this outside the sandbox");
    return project;
}

/// A broken policy may be the very thing to take back, so the default then stands in for it.
undo::LoadPolicy policy_of(const Project& project) {
    return [&project] {
        const PolicyReader reader(project);
        try {
            return reader.read();
        } catch (const InvalidPolicy&) {
            return reader.read_with({""});
        }
    };
}

} // namespace

int commands::changes(const Invocation& invocation) {
    const Project project = project_outside(invocation);
    print(undo::review(
        project, policy_of(project),
        {step_named(invocation.operands), invocation.has("diff"), invocation.wants_json()}));
    return 0;
}

int commands::undo(const Invocation& invocation) {
    undo::UndoOptions options{step_named(invocation.operands),
                              step_named(invocation.back_to),
                              {},
                              invocation.has("dry-run"),
                              invocation.has("force")};
    if (options.step && options.back_to) throw Error("name a step, or `--to` one, but not both");
    const Project project = project_outside(invocation);
    for (const std::string& written : invocation.targets) {
        // The last name may be a link that the step made.
        const AbsolutePath path(project.host.absolute(written));
        options.only.push_back(real_path(path.parent()) / path.name());
    }
    try {
        print(undo::take_back(project, policy_of(project), options));
        return 0;
    } catch (const undo::NotUndone& refusal) {
        print_error(failure_text(refusal));
        return 1;
    }
}

} // namespace cordon
