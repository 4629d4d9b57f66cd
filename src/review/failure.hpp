#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// What Cordon prints for the exception that ends a command.
inline std::string failure_text(const std::exception& failure) {
    if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
        return "cordon: out of memory\n  help: a policy needs about 4 kB for each path that it "
               "names; use patterns, or raise `ulimit -v`\n";
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr) return "cordon: " + printable(failure.what()) + "\n";
    std::string text;
    if (const auto* invalid = dynamic_cast<const InvalidPolicy*>(error)) {
        for (const Diagnostic& diagnostic : invalid->diagnostics) text += render(diagnostic) + "\n";
    }
    return text + "cordon: " + error->what() + "\n" +
           (error->help().empty() ? "" : "  help: " + error->help() + "\n");
}

} // namespace cordon
