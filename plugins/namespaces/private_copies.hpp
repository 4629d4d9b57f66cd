#pragma once

#include "linux/launcher/file_plan.hpp"

namespace cordon::sandbox {

/// Which of a request's private folders get a copy, and the rules that hold once they have.
class PrivateCopies {
public:
    explicit PrivateCopies(const plugin::Request& original);

    [[nodiscard]] const plugin::Request& request() const {
        return rewritten_ ? *rewritten_ : original_;
    }
    /// The outermost, which each need a mount.
    [[nodiscard]] const Paths& folders() const { return folders_; }
    /// Where the layers of the copy of `folder` are.
    [[nodiscard]] std::string store_for(const std::string& folder) const;

    /// Whether only the standard modules ask for it.
    [[nodiscard]] bool is_standard(const std::string& folder) const;
    /// On the folders that get none. Call it after the other verdicts.
    void give_verdicts(const plugin::Verdicts& verdicts) const;

private:
    [[nodiscard]] const char* obstacle_to(const std::string& folder) const;
    [[nodiscard]] std::vector<Rule> rewrite(const Rule& rule) const;

    const plugin::Request& original_;
    std::string store_;
    Paths folders_;
    std::map<const Rule*, const char*> obstacles_;
    std::optional<plugin::Request> rewritten_;
};

} // namespace cordon::sandbox
