#include "backends/backend.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "trust/trust.hpp"
#include "verify/trial.hpp"

namespace cordon {
namespace {

using verify::Finding;

std::vector<std::string> cells_of(const Finding& f) {
    return {f.result, f.expected, f.observed, f.probe, printable(f.rule), printable(f.evidence)};
}
const std::vector<std::string> headings{"result", "expected", "observed",
                                        "probe",  "rule",     "evidence"};

/// A spreadsheet would run a cell that starts like a formula.
std::string csv_row(std::vector<std::string> cells) {
    for (std::string& cell : cells) {
        const bool looks_like_formula =
            cell.size() > 1 && std::string_view("=+-@").contains(cell[0]);
        cell = (looks_like_formula ? "\"'" : "\"") + replace_all(cell, "\"", "\"\"") + "\"";
    }
    return join(cells, ",") + "\r\n";
}

std::string table_row(const std::vector<std::string>& cells) {
    return fmt::format("{:<9}{:<9}{:<9}{}  ({}; {})\n", cells[0], cells[1], cells[2], cells[3],
                       cells[4], cells[5]);
}

std::vector<Finding> gather(const Invocation& invocation) {
    PolicyOptions options = invocation.policy;
    options.any_workspace = invocation.has("conformance");
    if (invocation.has("conformance")) {
        const EffectivePolicy policy = load_policy(options);
        return verify::run_conformance(candidate_backends(policy, invocation.backend).at(0).name);
    }
    std::ranges::move(verify::trial_rules(), std::back_inserter(options.rules));
    const EffectivePolicy policy = load_policy(options);
    require_trust(policy);
    return verify::run_trial(policy, invocation.backend,
                             verify::checks_for_policy(policy, invocation.targets));
}

} // namespace

int commands::verify(const Invocation& invocation) {
    if (invocation.has("inside")) {
        verify::serve_trial(invocation.operands.at(0));
        return 0;
    }
    const std::vector<Finding> findings = gather(invocation);
    const auto count = [&](std::string_view result) {
        return std::ranges::count(findings, result, &Finding::result);
    };
    if (invocation.wants_json()) {
        Json rows = Json::array();
        for (const Finding& finding : findings) {
            Json& row = rows.emplace_back();
            for (std::size_t i = 0; i < headings.size(); ++i)
                row[headings[i]] = cells_of(finding)[i];
        }
        print_json({{"ok", count("BROKEN") == 0}, {"probes", rows}});
    } else {
        const auto row = [&](const std::vector<std::string>& cells) {
            print(invocation.format == "csv" ? csv_row(cells) : table_row(cells));
        };
        row(headings);
        for (const Finding& finding : findings) row(cells_of(finding));
        print_error(fmt::format("{} held, {} broken, {} declared by the backend, {} skipped\n",
                                count("held"), count("BROKEN"), count("declared"),
                                count("skipped")));
    }
    return count("BROKEN") == 0 ? 0 : 1;
}

} // namespace cordon
