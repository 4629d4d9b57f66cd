#include "agents/home.hpp"

#include "agents/documents.hpp"
#include "cordon/pattern/path_pattern.hpp"
#include "host/resolution.hpp"
#include "workspace/git_layout.hpp"

namespace cordon::agents {
namespace {

/// How agents name a folder after a project.
std::string slug_of(std::string_view path) {
    std::string slug;
    while (!path.empty()) {
        const char32_t c = take_character(path);
        const bool is_kept =
            c < 128 && (is_letter(static_cast<char>(c)) || is_digit(static_cast<char>(c)));
        slug.append(c > 0xFFFF ? 2 : 1, is_kept ? static_cast<char>(c) : '-'); // As UTF-16 counts.
    }
    return slug;
}

AbsolutePath repository_of(const Host& host, const AbsolutePath& workspace) {
    if (os::kind_of(workspace / ".git") == os::Kind::folder) return workspace;
    const AbsolutePaths git_dirs = read_git_layout(host, workspace).git_dirs;
    return !git_dirs.empty() && git_dirs[0].name() == ".git" ? git_dirs[0].parent() : workspace;
}

std::string pointer_word(std::string_view key) {
    return replace_all(replace_all(std::string(key), "~", "~0"), "/", "~1");
}

void follow(const std::string& file, const std::string& place, const Json& value,
            std::span<const std::string_view> rest, std::vector<Found>& found) {
    if (rest.empty()) {
        const bool is_blank =
            value.is_null() || (value.is_string() && value.get<std::string>().empty());
        if (!is_blank) found.push_back({file, place, value});
        return;
    }
    if (!value.is_structured()) return;
    for (const auto& item : value.items()) {
        const std::string key = pointer_word(item.key());
        if (rest[0] == "*" || rest[0] == key)
            follow(file, (place + "/").append(key), item.value(), rest.subspan(1), found);
    }
}

} // namespace

Home::Home(Description described, Host callers, AbsolutePath project, const std::string& started_in)
    : agent(std::move(described)), host(std::move(callers)), workspace(std::move(project)),
      folder(host.absolute(host.first_set({agent.home.variable}, agent.home.folder))),
      repository(repository_of(host, workspace)), values_{{"REPOSITORY", repository},
                                                          {"REPOSITORY_SLUG", slug_of(repository)},
                                                          {"SLUG", slug_of(started_in)},
                                                          {"UID", os::user_number()}} {}

std::string Home::path_of(const std::string& name) const {
    if (name.starts_with("./")) return workspace / name;
    const bool is_beside = std::ranges::contains(agent.home.beside, name) &&
                           host.variable(agent.home.variable).empty();
    return host.absolute(name, is_beside ? folder.parent() : folder);
}

const Json& Home::document(const std::string& name) const {
    if (const auto known = documents_->find(name); known != documents_->end()) return known->second;
    const std::string path = path_of(name);
    return (*documents_)[name] =
               parse_document(path_exists(path) ? os::read_file(path, 256 << 20) : "", path);
}

std::vector<Found> Home::find(const SourceList& sources, const Found& within) const {
    std::vector<Found> found;
    const auto add_variable = [&](const std::string& name) {
        if (!host.variable(name).empty()) found.push_back({"", name, host.variable(name)});
    };
    for (const Source& source : sources) {
        const auto mark = source.find('#');
        if (source.starts_with('$') && mark == std::string::npos) {
            add_variable(source.substr(1));
        } else if (source.starts_with('$')) {
            for (const Found& name : find({source.substr(1)}, within)) add_variable(name.text());
        } else if (mark != std::string::npos) {
            const std::string file = source.substr(0, mark);
            const auto pointer = filled(std::string_view(source).substr(mark + 1), pointer_word);
            if (!pointer) continue;
            if (file.empty())
                follow(within.file, within.place, within.value, split(*pointer, "/"), found);
            for (const std::string& name : file.empty() ? Texts{} : files({file}))
                follow(name, "", document(name), split(*pointer, "/"), found);
        }
    }
    return found;
}

Texts Home::files(const Texts& names) const {
    Texts found;
    for (const std::string& name : names)
        found.append_range(name.contains('*') ? entries({name}) : Texts{name});
    return found;
}

Texts Home::entries(const Texts& patterns) const {
    std::set<std::string> names;
    for (const std::string& pattern : filled_patterns(patterns)) {
        for (std::string& name : names_matching(folder, pattern)) names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
}

std::optional<std::string>
Home::filled(std::string_view text,
             const std::function<std::string(std::string_view)>& escape) const {
    std::string result;
    for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
        const auto end = text.find('}', start);
        if (end == std::string_view::npos) throw Error(ticked(text) + " lacks a `}`");
        std::string value;
        for (const std::string_view choice : split(text.substr(start + 2, end - start - 2), "|")) {
            const auto own = values_.find(choice);
            value = own != values_.end()    ? own->second
                    : is_identifier(choice) ? host.variable(choice)
                                            : std::string(choice);
            if (!value.empty()) break;
        }
        if (value.empty()) return std::nullopt;
        result.append(text.substr(0, start)).append(escape ? escape(value) : value);
        text.remove_prefix(end + 1);
    }
    return result.append(text);
}

Texts Home::filled_patterns(const Texts& patterns) const {
    Texts results;
    for (const std::string& pattern : patterns) {
        auto result = filled(pattern, Glob::escape);
        if (result && !std::ranges::contains(results, *result))
            results.push_back(std::move(*result));
    }
    return results;
}

bool Home::is_one_of(const Texts& patterns, const std::string& path) const {
    return path.starts_with('/') && normal_path(path) == path &&
           std::ranges::any_of(filled_patterns(patterns), [&](const std::string& text) {
               return text.starts_with('/') && PathPattern(text).matches(path) &&
                      !PathPattern(text).matches(parent_of(path));
           });
}

Json Home::filled_in(Json model) const {
    change_texts(model, [&](Json& text) { text = filled(text.get<std::string>()).value_or(""); });
    return model;
}

Texts names_matching(const std::string& folder, std::string_view pattern) {
    Texts found{""};
    for (const std::string_view part : split(pattern, "/")) {
        const Glob glob(part);
        Texts deeper;
        for (const std::string& above : found) {
            const std::string here = join_path(folder, above);
            for (const std::string& name :
                 glob.is_literal() ? Texts{glob.literal()} : os::names_in(here)) {
                if (glob.is_literal() ? os::kind_of(join_path(here, name)) != os::Kind::missing
                                      : glob.matches(name))
                    deeper.push_back(above.empty() ? name : join_path(above, name));
            }
        }
        found = std::move(deeper);
    }
    return found;
}

} // namespace cordon::agents
