#include "layers/sources.hpp"

#include "cordon/lower.hpp"
#include "layers/modules.hpp"
#include "os/files.hpp"

#include <mutex>

namespace cordon {

const PolicyFile& parsed_module(std::string_view name) {
    struct Parsed {
        std::once_flag once;
        PolicyFile file;
    };
    // Never destroyed: freeing it would only slow each exit.
    static auto& modules = *new std::vector<Parsed>(standard_modules().size());
    const auto module = standard_modules().find(name);
    Parsed& parsed =
        modules.at(static_cast<std::size_t>(std::distance(standard_modules().begin(), module)));
    std::call_once(parsed.once, [&] {
        Diagnostics none; // A test checks that they have no faults.
        parsed.file.source =
            std::make_shared<Source>("<" + std::string(name) + ">", std::string(module->second));
        parsed.file.policy = std::make_shared<ir::Policy>(read_policy(parsed.file.source, none));
    });
    return parsed.file;
}

ir::Policy parse_policy_file(const std::shared_ptr<const Source>& source,
                             Diagnostics& diagnostics) {
    return read_policy(source, diagnostics);
}

void SourceLoader::add_file(const std::string& path, Layer layer) {
    roots_.push_back(load_file(path, layer));
}
void SourceLoader::add_module(std::string_view name, Layer layer) {
    roots_.push_back(load_module(name, layer));
}

void SourceLoader::add_draft(const std::string& path) {
    is_draft_ = true;
    add_file(path, Layer::organisation);
    is_draft_ = false;
}

void SourceLoader::add_text(std::string name, std::string text, Layer layer, bool has_header) {
    PolicyFile file;
    file.source = std::make_shared<Source>(std::move(name), std::move(text));
    file.layer = layer;
    const std::string key = file.source->name();
    roots_.push_back(add(std::move(file), key, has_header));
}

std::optional<std::size_t> SourceLoader::find(const std::string& key, Layer layer) const {
    const auto found = by_key_.find({key, layer});
    if (found == by_key_.end()) return std::nullopt;
    const auto open = std::ranges::find(in_progress_, found->second);
    if (open == in_progress_.end()) return found->second;
    std::string chain;
    for (auto index = open; index != in_progress_.end(); ++index)
        chain += printable(files_[*index].source->name()) + " uses ";
    throw Error("`use` goes round in a circle",
                chain + printable(files_[found->second].source->name()));
}

std::size_t SourceLoader::load_file(const std::string& path, Layer layer) {
    const AbsolutePath real = resolver_.resolve(path).path;
    if (const auto known = find(real, layer)) {
        files_[*known].named_as.push_back(path);
        return *known;
    }
    PolicyFile file;
    const AbsolutePath tidied(path);
    file.path = resolver_.resolve(tidied).path == real ? tidied : real;
    file.named_as = {path};
    file.layer = layer;
    const auto replaced = overlay_.find(file.path);
    std::string text =
        replaced != overlay_.end() ? replaced->second : os::read_file(path, limits::policy_bytes);
    if (layer == Layer::organisation && !is_draft_) os::require_administrator_only(path);
    const std::string& here = host_.working_dir;
    const bool is_near = here != "/" && layer != Layer::organisation && is_within(file.path, here);
    file.source = std::make_shared<Source>(
        is_near ? std::string(relative_to(file.path, here)) : file.path, std::move(text));
    return add(std::move(file), real, true);
}

std::size_t SourceLoader::load_module(std::string_view name, Layer layer) {
    const auto module = standard_modules().find(name);
    if (module == standard_modules().end()) {
        std::vector<std::string_view> names;
        for (const auto& entry : standard_modules()) names.push_back(entry.first);
        const auto ends_alike = std::ranges::find_if(names, [&](std::string_view n) {
            return n.starts_with("reg") && last_name_of(n) == name;
        });
        throw Error("there is no standard module " + ticked(name),
                    suggest(ends_alike != names.end() ? *ends_alike : name, names));
    }
    const std::string key = "<" + std::string(name) + ">";
    // A module that two layers use is one set of rules, unless one of them is the organisation.
    for (const Layer other : {Layer::user, Layer::project, layer}) {
        const auto known = (other == Layer::organisation) == (layer == Layer::organisation)
                               ? find(key, other)
                               : std::nullopt;
        if (known) return *known;
    }
    PolicyFile file = parsed_module(name);
    file.layer = layer;
    file.is_standard = layer != Layer::organisation;
    return add(std::move(file), key, true);
}

std::size_t SourceLoader::follow(const ir::Use& use, std::size_t user) {
    if (in_progress_.size() >= limits::use_depth)
        throw Error(fmt::format("`use` nests more than {} deep", limits::use_depth));
    if (files_.size() >= limits::policy_files)
        throw Error(fmt::format("a policy has at most {} files", limits::policy_files));
    const Layer layer = files_[user].layer;
    if (!use.is_file) return load_module(use.name, layer);
    const std::string& from = files_[user].path;
    if (from.empty() && layer == Layer::organisation)
        throw Error("a policy from a server can use only standard modules");
    return load_file(use.name.starts_with('/') || from.empty()
                         ? host_.absolute(use.name)
                         : join_path(parent_of(from), use.name),
                     layer);
}

std::size_t SourceLoader::add(PolicyFile file, const std::string& key, bool has_header) {
    total_bytes_ += file.source->text().size();
    if (total_bytes_ > limits::policy_bytes)
        throw Error(fmt::format("the policy's files are over {} MiB together",
                                limits::policy_bytes >> 20U));
    if (!file.policy) {
        file.policy = std::make_shared<ir::Policy>(
            read_policy(file.source, diagnostics_, has_header ? Header::required : Header::absent));
    }
    const std::shared_ptr<const ir::Policy> policy = file.policy;
    const std::size_t index = files_.size();
    by_key_[{key, file.layer}] = index;
    files_.push_back(std::move(file));

    in_progress_.push_back(index);
    for (const ir::Statement& statement : policy->statements) {
        if (files_[index].layer == Layer::organisation)
            check_organisation_statement(files_[index], statement);
        const auto* use = std::get_if<ir::Use>(&statement.body);
        if (use == nullptr || !statement.applies_on(os::current_system())) continue;
        try {
            const std::size_t used = follow(*use, index);
            files_[index].uses.push_back(used);
        } catch (const Error& error) {
            diagnostics_.push_back({Severity::error,
                                    {files_[index].source, statement.span},
                                    error.what(),
                                    error.help()});
            if (diagnostics_.size() >= limits::errors_per_file) break;
        }
    }
    in_progress_.pop_back();
    return index;
}

void SourceLoader::check_organisation_statement(const PolicyFile& file,
                                                const ir::Statement& statement) {
    const auto* rule = std::get_if<ir::Rule>(&statement.body);
    // A guard would not bind: any other layer could open it with a grant that names the target.
    const bool is_guard = rule != nullptr && rule->effect == Effect::guard;
    if (!ir::may_widen(statement.body) && !is_guard) return;
    diagnostics_.push_back({Severity::error,
                            {file.source, statement.span},
                            "an organisation's policy can only restrict",
                            "it holds `deny`, `limit`, `require`, `expect`, `when` and `use`; a "
                            "ceiling is `deny ... except ...`"});
}

void SourceLoader::tolerate(std::size_t index, const std::string& backend) {
    if (files_[index].layer == Layer::organisation ||
        !files_[index].tolerated_on.insert(backend).second)
        return;
    for (const std::size_t used : files_[index].uses) tolerate(used, backend);
}

Sources SourceLoader::finish() && {
    std::set<std::string> tolerated_by_all;
    for (std::size_t index = 0; index < files_.size(); ++index) {
        const bool is_root = std::ranges::contains(roots_, index);
        for (const ir::Statement& statement : files_[index].policy->statements) {
            const auto* toleration = std::get_if<ir::Tolerate>(&statement.body);
            if (toleration == nullptr || !statement.applies_on(os::current_system())) continue;
            for (const std::string& backend : toleration->backends) {
                tolerate(index, backend);
                if (files_[index].is_standard || (is_root && files_[index].layer != Layer::user))
                    tolerated_by_all.insert(backend);
                if (!is_root || files_[index].layer != Layer::command_line) continue;
                for (const std::size_t root : roots_) tolerate(root, backend);
            }
        }
    }
    return {std::move(files_), std::move(tolerated_by_all), std::move(diagnostics_)};
}

} // namespace cordon
