#pragma once

#include "binding/binding.hpp"
#include "workspace/project.hpp"

namespace cordon {

/// Thrown once the faults in a policy have been collected.
class InvalidPolicy : public Error {
public:
    explicit InvalidPolicy(Diagnostics found)
        : Error("the policy has errors"), diagnostics(std::move(found)) {}

    Diagnostics diagnostics;
};

/// Something to put in place of the project's own policy, to see what it would mean.
struct Substitute {
    std::string file; ///< Empty for the default.
    Overlay texts = {};
    LinkRecord links = {};
    /// A file to add to the organisation's layer, whoever owns it.
    std::string organisation_draft = {};
};

class EffectivePolicy;

/// Adds a project's layers together. The organisation's server is asked once, when this is made.
class PolicyReader {
public:
    explicit PolicyReader(Project project);

    [[nodiscard]] const Project& project() const { return inputs_->project; }
    /// Both throw InvalidPolicy.
    [[nodiscard]] EffectivePolicy read() const;
    [[nodiscard]] EffectivePolicy read_with(Substitute substitute) const;

private:
    friend class EffectivePolicy;
    struct Inputs {
        Project project;
        std::string served_policy;
    };

    std::shared_ptr<const Inputs> inputs_;
};

/// All layers, bound to this host. It never changes, and any thread may use it.
class EffectivePolicy {
public:
    [[nodiscard]] const PolicyReader& reader() const { return reader_; }
    [[nodiscard]] const Project& project() const { return reader_.project(); }
    [[nodiscard]] const Host& host() const { return project().host; }
    [[nodiscard]] const Settings& settings() const { return project().settings; }
    [[nodiscard]] const Places& places() const { return project().places; }

    [[nodiscard]] const Sources& sources() const { return sources_; }
    [[nodiscard]] const Binding& binding() const { return binding_; }
    [[nodiscard]] const Evaluator& evaluator() const { return *binding_.evaluator; }
    [[nodiscard]] const BoundPolicy& bound() const { return evaluator().policy(); }

    /// The access that a command would make by using `target`. A path must be absolute.
    [[nodiscard]] Access access_to(Action action, const std::string& target) const;
    /// As the evaluator does, but with the guards of the repositories that lie around a path now.
    [[nodiscard]] Decision decide_here(const Access& access) const;

    /// As a command finds it where the backend keeps copies of the private folders.
    [[nodiscard]] EffectivePolicy with_private_copies() const;
    /// These layers as if they had been bound to `rules`, for a command in another `project`.
    [[nodiscard]] EffectivePolicy rebound(Project project, BoundPolicy rules) const;

private:
    friend class PolicyReader;
    EffectivePolicy(PolicyReader reader, Sources sources, Binding binding)
        : reader_(std::move(reader)), sources_(std::move(sources)), binding_(std::move(binding)) {}

    PolicyReader reader_;
    Sources sources_;
    Binding binding_;
};

/// Finds the project, and reads its layers.
EffectivePolicy load_policy(PolicyOptions options, Host host = Host::current());

} // namespace cordon
