#pragma once

#include "cordon/plugin/extension.hpp"
#include "policy/effective_policy.hpp"

#include <deque>

namespace cordon {

struct CommandSpec {
    std::vector<std::string> argv;
    os::Environment environment;
    bool needs_shared_temp = false;
    bool wants_all_refusals = false;
};

/// A cordon_request, and the storage behind it.
class BackendRequest {
public:
    BackendRequest(const EffectivePolicy& policy, const CommandSpec& command);
    BackendRequest(const BackendRequest&) = delete;
    BackendRequest& operator=(const BackendRequest&) = delete;

    [[nodiscard]] const cordon_request& raw() const { return raw_.request; }
    /// One for each of the request's rules.
    [[nodiscard]] const std::vector<const Origin*>& origins() const { return origins_; }
    /// The indexes of those that stand for `private`.
    [[nodiscard]] const std::vector<std::size_t>& private_rules() const { return private_rules_; }

private:
    const char* keep(std::string text) { return strings_.emplace_back(std::move(text)).c_str(); }
    const char* const* keep(const std::vector<std::string>& list);
    std::vector<cordon_target>& convert(const std::vector<Target>& targets);
    void add(std::string_view effect, std::string_view action, const Origin& origin);
    void add_rules(const Evaluator& evaluator);

    /// The request comes first, so that a plugin's pointer to it leads to the rest.
    struct Extended {
        cordon_request request;
        cordon_names_1 names;
        cordon_folders_1 folders;
        cordon_private_folders_1 private_folders;
        const cordon_rule_origin_1* rule_origins;

        static const void* find(const cordon_request* request, const char* name,
                                std::uint32_t revision) noexcept;
    };

    Extended raw_{};
    std::vector<cordon_rule_origin_1> rule_origins_;
    std::vector<std::size_t> private_rules_;
    Origin default_origin_;
    std::vector<cordon_rule> rules_;
    std::vector<const Origin*> origins_;
    std::deque<std::string> strings_;
    std::deque<std::vector<const char*>> lists_;
    std::deque<std::vector<cordon_target>> targets_;
    std::deque<std::vector<cordon_target_ref>> references_;
};

} // namespace cordon
