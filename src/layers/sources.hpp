#pragma once

#include "cordon/diagnostic.hpp"
#include "cordon/policy.hpp"
#include "host/host.hpp"
#include "host/resolution.hpp"

#include <set>

namespace cordon {

struct PolicyFile {
    std::shared_ptr<const Source> source;
    std::shared_ptr<const ir::Policy> policy;
    std::string path; ///< Empty for a standard module and for the command line.
    Paths named_as;   ///< Each path by which it was reached, with its links and dots still in.
    Layer layer{};
    bool is_standard = false;
    std::vector<std::size_t> uses;
    std::set<std::string> tolerated_on;
};

/// The policy files of all layers, with everything that they use.
struct Sources {
    std::vector<PolicyFile> files;
    std::set<std::string> tolerated_by_all; ///< For rules that come from no file.
    Diagnostics diagnostics;
};

/// Texts to use in place of what is on disk, by path.
using Overlay = std::map<std::string, std::string>;

/// One whole file's text as typed statements. It spares other files the cost of compiling a parser.
ir::Policy parse_policy_file(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics);

/// A standard module that exists, in no layer. Each is parsed once, by whichever thread asks first.
const PolicyFile& parsed_module(std::string_view name);

/// Gathers Sources, following each `use`.
class SourceLoader {
public:
    explicit SourceLoader(const Host& host, Overlay overlay = {})
        : host_(host), overlay_(std::move(overlay)) {}

    /// Throws if the file itself cannot be read. Faults inside it become diagnostics.
    void add_file(const std::string& path, Layer layer);
    /// The same for the organisation's layer, without asking who owns the files.
    void add_draft(const std::string& path);
    void add_text(std::string name, std::string text, Layer layer, bool has_header);
    void add_module(std::string_view name, Layer layer);
    Sources finish() &&;

private:
    std::size_t add(PolicyFile file, const std::string& key, bool has_header);
    std::size_t load_file(const std::string& path, Layer layer);
    std::size_t load_module(std::string_view name, Layer layer);
    std::optional<std::size_t> find(const std::string& key, Layer layer) const;
    std::size_t follow(const ir::Use& use, std::size_t user);
    void check_organisation_statement(const PolicyFile& file, const ir::Statement& statement);
    void tolerate(std::size_t index, const std::string& backend);

    const Host& host_;
    PathResolver resolver_;
    Diagnostics diagnostics_;
    Overlay overlay_;
    std::vector<PolicyFile> files_;
    std::map<std::pair<std::string, Layer>, std::size_t> by_key_;
    std::vector<std::size_t> roots_;
    std::vector<std::size_t> in_progress_;
    std::size_t total_bytes_ = 0;
    bool is_draft_ = false;
};

} // namespace cordon
