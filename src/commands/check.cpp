#include "build_config.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/lints.hpp"
#include "support/url.hpp"

namespace cordon {
namespace {

unsigned line_of(const Location& where) { return where.source->line_number(where.span.begin); }

Json as_json(const Diagnostics& diagnostics) {
    Json list = Json::array();
    for (const Diagnostic& d : diagnostics) {
        list.push_back({{"severity", name_of(d.severity)},
                        {"file", d.where.source->name()},
                        {"line", line_of(d.where)},
                        {"column", column_of(d.where)},
                        {"message", d.message},
                        {"help", d.help}});
    }
    return {{"ok", !has_errors(diagnostics)}, {"diagnostics", list}};
}

Json as_sarif(const Diagnostics& diagnostics) {
    Json results = Json::array();
    for (const Diagnostic& d : diagnostics) {
        Json place;
        place["physicalLocation"]["artifactLocation"]["uri"] =
            percent_encoded(d.where.source->name());
        place["physicalLocation"]["region"] = {{"startLine", line_of(d.where)},
                                               {"startColumn", column_of(d.where)}};
        results.push_back(
            {{"ruleId", std::string("policy-") + name_of(d.severity)},
             {"level", name_of(d.severity)},
             {"message", {{"text", d.help.empty() ? d.message : d.message + "; " + d.help}}},
             {"locations", Json::array({place})}});
    }
    Json run{{"columnKind", "unicodeCodePoints"}, {"results", results}};
    run["tool"]["driver"] = {{"name", "cordon"}, {"version", build::version}};
    return {{"version", "2.1.0"}, {"runs", Json::array({run})}};
}

Diagnostics check_file(const Invocation& invocation, const std::string& file) {
    const PolicyReader reader(find_project(options_for_review(invocation.policy, file)));
    const std::string& path = reader.project().policy_file;
    return review(reader, invocation.has("managed") ? Substitute{.organisation_draft = path}
                                                    : Substitute{path});
}

} // namespace

int commands::check(const Invocation& invocation) {
    Diagnostics diagnostics;
    for (const std::string& file : invocation.operands.empty() ? Paths{""} : invocation.operands) {
        std::ranges::move(check_file(invocation, file), std::back_inserter(diagnostics));
    }
    if (invocation.format.empty()) {
        for (const Diagnostic& diagnostic : diagnostics) print_error(render(diagnostic) + "\n");
        if (!has_errors(diagnostics)) print(diagnostics.empty() ? "ok\n" : "ok, with warnings\n");
    } else {
        print_json(invocation.wants_json() ? as_json(diagnostics) : as_sarif(diagnostics));
    }
    return has_errors(diagnostics) || (invocation.has("strict") && !diagnostics.empty()) ? 1 : 0;
}

} // namespace cordon
