#include "binding/path_binder.hpp"

namespace cordon {

PathBinder::PathBinder(const Host& host, const Places& places,
                       const std::vector<Template>& writable, LinkRecord pinned)
    : host_(host), places_(places), pinned_(std::move(pinned)), distrusted_{places.workspace} {
    distrusted_.insert(places.others_folders.begin(), places.others_folders.end());
    for (const Template& path : writable) {
        try {
            const auto expansions = expand(path, Role::widens, Layer::project);
            for (const Expansion& expansion : expansions.value_or(std::vector<Expansion>{})) {
                for (const AbsolutePath& spelling : resolver_.resolve(expansion.root).spellings())
                    distrusted_.insert(spelling);
            }
        } catch (const Error&) { // NOLINT(*-empty-catch): binding the same path will report it.
        }
    }
    tool_caches_ = unwritten_tool_caches();
}

/// Whoever grants writing to a cache means the host's own, and `private` would take that away.
Paths PathBinder::unwritten_tool_caches() const {
    const auto meets_a_grant = [&](const AbsolutePath& folder) {
        return std::ranges::any_of(distrusted_, [&](const std::string& granted) {
            return is_within(folder, granted) || is_within(granted, folder);
        });
    };
    Paths folders;
    for (const ToolCache& cache : places_.tool_caches) {
        if (std::ranges::none_of(resolver_.resolve(cache.folder).spellings(), meets_a_grant))
            folders.push_back(cache.folder);
    }
    return folders;
}

std::optional<Paths> PathBinder::values_of(const std::string& variable, Role role,
                                           Layer layer) const {
    const GitLayout& git = places_.git;
    const bool is_organisations = layer == Layer::organisation;
    if (variable == "~") {
        const std::string account = is_organisations ? os::account_home() : "";
        if (account.empty() || account == host_.home) return Paths{host_.home};
        return role == Role::narrows ? Paths{host_.home, account} : Paths{account};
    }
    if (variable == "TMP") return Paths{places_.temp_dir};
    if (variable == "CACHE") return Paths{places_.cache_dir};
    if (variable == "GIT") {
        const AbsolutePaths& folders = role == Role::narrows ? git.named_git_dirs : git.git_dirs;
        return Paths(folders.begin(), folders.end());
    }
    if (variable == "GIT_TREE") return git.work_tree ? Paths{*git.work_tree} : Paths{};
    if (variable == "GIT_HOOKS") return git.hooks_and_includes;
    if (variable == "SYSTEM") {
        Paths present;
        std::ranges::copy_if(
            os::system_paths(), std::back_inserter(present),
            [&](const std::string& path) { return resolver_.resolve(path).exists; });
        return present;
    }
    if (variable == "TOOLS" && !(is_organisations && role == Role::widens)) return places_.tools;
    if (variable == "TOOL_CACHES" && !is_organisations) return tool_caches_;
    if (is_organisations) {
        throw Error("an organisation's policy cannot depend on " + ticked("$" + variable),
                    "the caller could change it; write the path out");
    }
    if (std::string value = host_.variable(variable); !value.empty())
        return Paths{std::move(value)};
    if (role == Role::widens) return std::nullopt;
    throw Error(ticked("$" + variable) +
                    " is not set, and leaving this target out would widen access",
                "set it, or write the path out");
}

std::optional<std::vector<PathBinder::Expansion>> PathBinder::expand(const Template& path,
                                                                     Role role, Layer layer) const {
    constexpr std::size_t most_expansions = 4096;
    std::vector<std::string> patterns{""};
    for (const Template::Piece& piece : path.pieces) {
        const auto values =
            piece.is_variable ? values_of(piece.text, role, layer) : Paths{piece.text};
        if (!values) return std::nullopt;
        if (patterns.size() * values->size() > most_expansions)
            throw Error("this target expands to too many paths");
        std::vector<std::string> longer;
        for (const std::string& start : patterns) {
            for (const std::string& value : *values)
                longer.push_back(start + (piece.is_variable ? Glob::escape(value) : value));
        }
        patterns = std::move(longer);
    }
    std::vector<Expansion> expanded;
    for (const std::string& written : patterns) {
        std::string text = os::from_native(written);
        const bool is_everywhere = layer == Layer::organisation && text.starts_with("**/");
        if (!text.starts_with('/') && !is_everywhere)
            text = join_path(Glob::escape(places_.workspace), text);
        // The root ends before the first name that has a wildcard.
        std::size_t end = Glob::has_syntax(text) ? 0 : text.size();
        while (end < text.size()) {
            const std::size_t next = std::min(text.find('/', end + 1), text.size());
            const std::string_view name = std::string_view(text).substr(end, next - end);
            if (name.contains("**") || !Glob(name).is_literal()) break;
            end = next;
        }
        const std::string root = end == 0 ? "/" : Glob(text.substr(0, end)).literal();
        expanded.push_back({root, "/" + text.substr(end)});
    }
    return expanded;
}

bool PathBinder::is_trusted_link(std::string_view link) const {
    while (link != "/") {
        link = parent_of(link);
        if (distrusted_.contains(link)) return false;
    }
    return true;
}

BoundPath PathBinder::bind(const Template& path, Role role, Layer layer) const {
    const auto expansions = expand(path, role, layer);
    if (!expansions) return {.met_unset_variable = true};
    return bind_all(path, *expansions, role, layer);
}

std::vector<BoundPath> PathBinder::bind_each(const Template& path, Role role, Layer layer) const {
    const auto expansions = expand(path, role, layer);
    if (!expansions) return {{.met_unset_variable = true}};
    std::vector<BoundPath> each;
    for (const Expansion& expansion : *expansions)
        each.push_back(bind_all(path, {&expansion, 1}, role, layer));
    return each;
}

BoundPath PathBinder::bind_all(const Template& path, std::span<const Expansion> expansions,
                               Role role, Layer layer) const {
    const auto may_follow = [&](const AbsolutePath& link) {
        return role == Role::narrows || is_trusted_link(link);
    };
    const bool is_remembered = role == Role::widens && layer == Layer::project &&
                               std::ranges::none_of(path.pieces, [](const auto& piece) {
                                   return piece.is_variable && piece.text != "~";
                               });
    BoundPath bound;
    for (const auto& [root, tail] : expansions) {
        const Resolution resolution = resolver_.resolve(root, may_follow);
        std::ranges::copy(resolution.depends_on, std::back_inserter(bound.depends_on));
        // A guess may close something, but must never open it.
        if (resolution.is_guess && role == Role::widens) continue;
        Paths spellings(resolution.aliases.begin(), resolution.aliases.end());
        spellings.push_back(resolution.path);
        if (is_remembered) {
            if (const auto pinned = pinned_.find(root); pinned != pinned_.end())
                spellings = pinned->second;
            if (spellings.size() > 1) bound.links[root] = spellings;
        }
        for (const std::string& spelling : spellings)
            bound.targets.emplace_back(PathPattern(Glob::escape(spelling) + tail));
    }
    return bound;
}

std::string PathBinder::expand_text(const Template& text, Layer layer) const {
    std::string expanded;
    for (const Template::Piece& piece : text.pieces) {
        if (!piece.is_variable) {
            expanded += piece.text;
            continue;
        }
        const Paths values = values_of(piece.text, Role::widens, layer).value_or(Paths{});
        if (values.empty())
            throw Error(ticked("$" + piece.text) + " is not set", "write `$$` for a dollar");
        const bool is_callers = values.size() == 1 && values[0] == host_.variable(piece.text);
        expanded += is_callers ? values[0] : os::join_path_list(values);
    }
    return expanded;
}

} // namespace cordon
