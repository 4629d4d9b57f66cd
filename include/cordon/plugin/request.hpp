#pragma once

#include "cordon/evaluator.hpp"
#include "cordon/plugin/extension.hpp"

#include <memory>

namespace cordon::plugin {

enum class Verdict {
    none = CORDON_NONE,
    partial = CORDON_PARTIAL,
    stricter = CORDON_STRICTER,
    exact = CORDON_EXACT
};

inline std::vector<std::string> strings_of(const char* const* list) {
    std::vector<std::string> strings;
    for (; *list != nullptr; ++list) strings.emplace_back(*list);
    return strings;
}

/// A cordon_request, read back into the types that the host decides with.
class Request {
public:
    explicit Request(const cordon_request& request) : raw(request) {
        BoundPolicy policy;
        if (const auto* names = extension_of<cordon_names_1>(raw))
            policy.ignores_case = names->ignores_case != 0;
        const auto* folders = extension_of<cordon_private_folders_1>(raw);
        for (std::size_t i = 0; i < raw.rule_count; ++i) {
            const cordon_rule& rule = raw.rules[i];
            const auto effect = from_word<Effect>(rule.effect);
            const auto action = from_word<Action>(rule.action);
            const auto resource = from_word<Resource>(rule.action);
            if (effect && action && is_kind_of_rule(*effect, *action)) {
                policy.rules.push_back(read_rule(*effect, *action, rule));
                policy.rules.back().is_for_private_folder =
                    folders != nullptr &&
                    std::count(folders->rules, folders->rules + folders->count, i) > 0;
                raw_index_.push_back(i);
            } else if (resource && std::string_view(rule.effect) == "limit") {
                policy.limits.push_back({*resource, rule.value, {}});
            }
        }
        evaluator_ = std::make_unique<Evaluator>(std::move(policy));
    }

    /// `original`, with each rule replaced by the list that `rewrite` returns for it.
    template <class Rewrite>
    Request(const Request& original, Rewrite rewrite) : raw(original.raw) {
        BoundPolicy policy{.limits = original.policy().limits,
                           .ignores_case = original.policy().ignores_case};
        for (const Rule& rule : original.policy().rules) {
            for (Rule& replacement : rewrite(rule)) {
                policy.rules.push_back(std::move(replacement));
                raw_index_.push_back(original.raw_index(rule));
            }
        }
        evaluator_ = std::make_unique<Evaluator>(std::move(policy));
    }

    [[nodiscard]] const Evaluator& evaluator() const { return *evaluator_; }
    [[nodiscard]] const BoundPolicy& policy() const { return evaluator_->policy(); }
    [[nodiscard]] std::size_t raw_index(const Rule& rule) const {
        return raw_index_[evaluator_->index_of(rule)];
    }

    /// `file:line`, for messages.
    [[nodiscard]] std::string place_of(const Rule& rule) const {
        const auto* origins = extension_of<cordon_rule_origin_1>(raw);
        if (origins == nullptr) return "rule " + std::to_string(raw_index(rule) + 1);
        const cordon_rule_origin_1& origin = origins[raw_index(rule)];
        return origin.file + (":" + std::to_string(origin.line));
    }

    const cordon_request& raw;

private:
    static Rule read_rule(Effect effect, Action action, const cordon_rule& from) {
        Rule rule;
        rule.effect = effect;
        rule.action = action;
        for (std::size_t i = 0; i < from.target_count; ++i)
            rule.targets.push_back(parse_target(action, from.targets[i].text));
        for (std::size_t i = 0; i < from.except_count; ++i)
            rule.except.push_back(parse_target(action, from.except[i].text));
        rule.origin.layer = from_word<Layer>(from.layer).value_or(Layer::project);
        rule.origin.is_standard = from.is_standard != 0;
        return rule;
    }

    std::unique_ptr<Evaluator> evaluator_;
    std::vector<std::size_t> raw_index_;
};

/// Where `compile` says how well it holds each rule. A rule that it is silent about refuses the
/// run.
class Verdicts {
public:
    Verdicts(const Request& request, const cordon_reply& reply)
        : request_(request), reply_(reply) {}

    /// For the rules of a rewritten request.
    [[nodiscard]] Verdicts about(const Request& rewritten) const { return {rewritten, reply_}; }

    void rule(const Rule& rule, Verdict verdict, const std::string& note = {}) const {
        send(request_.raw_index(rule), verdict, note);
    }
    void limit(Resource resource, Verdict verdict, const std::string& note = {}) const {
        all("limit", word_for(resource), verdict, note);
    }
    void secrets(Verdict verdict, const std::string& note = {}) const {
        all("secret", "connect", verdict, note);
    }
    /// For refusing whatever is not granted.
    void closed_default(Verdict verdict, const std::string& note = {}) const {
        all("default", "deny", verdict, note);
    }

private:
    void send(std::size_t index, Verdict verdict, const std::string& note) const {
        reply_.verdict(reply_.context, index, static_cast<int>(verdict), note.c_str());
    }

    void all(std::string_view effect, std::string_view action, Verdict verdict,
             const std::string& note) const {
        for (std::size_t i = 0; i < request_.raw.rule_count; ++i) {
            const cordon_rule& rule = request_.raw.rules[i];
            if (rule.effect == effect && rule.action == action) send(i, verdict, note);
        }
    }

    const Request& request_;
    const cordon_reply& reply_;
};

} // namespace cordon::plugin
