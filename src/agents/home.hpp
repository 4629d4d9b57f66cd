#pragma once

#include "agents/description.hpp"

namespace cordon::agents {

/// One value that a Source has led to.
struct Found {         // NOLINT(*-exception-escape): Json's moves do not throw.
    std::string file;  ///< Empty for a variable.
    std::string place; ///< A JSON pointer, or the variable's name.
    Json value;

    [[nodiscard]] std::string text() const {
        return value.is_string() ? value.get<std::string>() : "";
    }
    [[nodiscard]] std::string last_name() const { return place.substr(place.rfind('/') + 1); }
};

/// The user's own folder of an agent's settings, as one run of that agent finds it. It and its
/// copies remember the files that they have read, so only one thread may read any.
class Home {
public:
    /// `started_in` is the agent's own current folder.
    Home(Description described, Host callers, AbsolutePath project, const std::string& started_in);

    /// Of an entry. One that starts with `~/` or `/` is no part of the home.
    [[nodiscard]] std::string path_of(const std::string& name) const;
    /// An empty object if the file is missing.
    [[nodiscard]] const Json& document(const std::string& name) const;
    /// A source with no file is looked for `within`.
    [[nodiscard]] std::vector<Found> find(const SourceList& sources,
                                          const Found& within = {}) const;
    /// The files that are meant by `names`, of which some may have wildcards.
    [[nodiscard]] Texts files(const Texts& names) const;
    /// The names that exist and match.
    [[nodiscard]] Texts entries(const Texts& patterns) const;

    /// Adds to what `${NAME}` can name, which is otherwise a variable of the caller's.
    void define(const std::string& name, std::string value) { values_[name] = std::move(value); }
    /// Defines `SESSION`, unless the agent's name for it could lead out of a folder.
    void define_session(const std::string& name) {
        define("SESSION", name.find_first_of("/.") == std::string::npos ? name : "");
    }
    /// Unset if a name has no value. `${A|B|/tmp}` takes the first that has one, or is no name.
    [[nodiscard]] std::optional<std::string>
    filled(std::string_view text,
           const std::function<std::string(std::string_view)>& escape = {}) const;
    /// The same for patterns, leaving out those with no value.
    [[nodiscard]] Texts filled_patterns(const Texts& patterns) const;
    /// The same for each text within `model`.
    [[nodiscard]] Json filled_in(Json model) const;

    /// Whether `path` is normal, and itself matches one of the absolute `patterns`.
    [[nodiscard]] bool is_one_of(const Texts& patterns, const std::string& path) const;

    const Description agent;
    const Host host;
    const AbsolutePath workspace;
    const AbsolutePath folder;
    /// The main work tree of the workspace's repository, or else the workspace.
    const AbsolutePath repository;

private:
    std::map<std::string, std::string, std::less<>> values_;
    std::shared_ptr<std::map<std::string, Json>> documents_ =
        std::make_shared<std::map<std::string, Json>>();
};

/// The names beneath `folder` that match `pattern`, which may have several parts.
Texts names_matching(const std::string& folder, std::string_view pattern);

} // namespace cordon::agents
