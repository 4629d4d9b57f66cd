#include "authoring/language_service.hpp"

#include "cordon/syntax/format.hpp"
#include "layers/modules.hpp"
#include "os/files.hpp"
#include "review/lints.hpp"
#include "support/url.hpp"

namespace cordon::authoring {
namespace {

using Words = std::vector<std::string_view>;

const std::map<std::string_view, std::string_view> meanings{
    {"allow", "Grants. Whatever is not granted is refused."},
    {"deny", "Refuses, whatever any other rule says."},
    {"guard", "Closed to broad grants, and open to one that names it."},
    {"ask", "Allows a connection once a person has said yes."},
    {"private", "The command sees the host's folder, and its changes go to this workspace's copy."},
    {"use", "Adds a standard module, or a file relative to this one."},
    {"set", "Sets a variable inside."},
    {"secret", "The command sees a placeholder, and HTTPS requests to these hosts get the value."},
    {"limit", "Limits time, memory or processes. The lowest wins."},
    {"when", "Statements for some systems only."},
    {"expect", "A test, run by `cordon check` and `cordon verify`."},
    {"tolerate", "Accepts that a backend holds some rules only in part."},
    {"require", "Refuses to run with an older version or another backend."},
    {"read", "Reading, listing and running. Closing it closes writing too."},
    {"write", "Creating, changing, removing and renaming. Granting it grants reading too."},
    {"connect", "Outbound TCP. A grant with no port means 80 and 443."},
    {"listen", "Publishes a port on the host's loopback."},
    {"socket", "One of the host's Unix sockets."},
    {"env", "A variable of the caller's."},
    {"except", "Narrows this rule alone."},
};

/// LSP counts columns in UTF-16 units.
std::size_t take_units(std::string_view& text) { return take_character(text) > 0xFFFF ? 2 : 1; }

Json position_of(const Source& source, std::size_t offset) {
    std::size_t units = 0;
    for (auto before = source.text({source.line(offset).begin, offset}); !before.empty();)
        units += take_units(before);
    return {{"line", source.line_number(offset) - 1}, {"character", units}};
}

Json range_of(const Source& source, Span span) {
    return {{"start", position_of(source, span.begin)}, {"end", position_of(source, span.end)}};
}

std::size_t offset_of(const Source& source, const Json& position) {
    const std::string_view text = source.text();
    Span line = source.line(0);
    for (auto left = position.at("line").get<std::size_t>(); left > 0 && line.end < text.size();
         --left) {
        line = source.line(line.end + (text.substr(line.end, 2) == "\r\n" ? 2 : 1));
    }
    std::string_view rest = source.text(line);
    for (std::size_t units = 0; units < position.at("character") && !rest.empty();)
        units += take_units(rest);
    return line.end - rest.size();
}

/// The statement with a word at `offset`, and that word.
std::pair<const syntax::Statement*, const syntax::Word*>
word_at(const std::vector<syntax::Statement>& statements, std::size_t offset) {
    for (const syntax::Statement& statement : statements) {
        for (const syntax::Word& word : statement.words) {
            if (word.span.begin <= offset && offset <= word.span.end) return {&statement, &word};
        }
        if (const auto inner = word_at(statement.block, offset); inner.first != nullptr)
            return inner;
    }
    return {};
}

struct Pointed {
    std::string word;
    bool is_used = false; ///< It follows `use`.
};

Pointed pointed_at(const Document& document, const Json& position) {
    Diagnostics ignored;
    const syntax::Tree tree = syntax::parse(document.source, ignored);
    const auto [statement, word] = word_at(tree.statements, offset_of(*document.source, position));
    if (statement == nullptr) return {};
    return {word->text, statement->words[0].text == "use" && word != statement->words.data()};
}

template <class Enum>
Words words_of() {
    return {words<Enum>.begin(), words<Enum>.end()};
}

Words words_after(const Words& before) {
    if (before.empty())
        return {"allow",  "deny",  "guard", "ask",    "private",  "use",    "set",
                "secret", "limit", "when",  "expect", "tolerate", "require"};
    if (before[0] == "expect")
        return before.size() == 1 ? Words{"allow", "ask", "deny"}
                                  : words_after({before.begin() + 1, before.end()});
    if (before[0] == "when") return words_of<System>();
    if (from_word<Effect>(before[0])) {
        return before.size() == 1 ? words_of<Action>()
                                  : Words{"except", "because", "$TMP",   "$CACHE",
                                          "$GIT",   "$SYSTEM", "$TOOLS", "$TOOL_CACHES"};
    }
    if (before.size() > 1) return before[0] == "secret" ? Words{"for", "from"} : Words{};
    if (before[0] == "limit") return words_of<Resource>();
    if (before[0] == "require") return {"version", "backend"};
    if (before[0] == "tolerate") return {"partial on"};
    Words modules;
    for (const auto& entry : standard_modules()) modules.push_back(entry.first);
    return before[0] == "use" ? modules : Words{};
}

Diagnostics review_document(const Document& document) try {
    const PolicyReader reader(find_project(options_for_review({}, document.path)));
    return review(reader, {document.path, {{document.path, std::string(document.source->text())}}});
} catch (const Error& error) {
    return {{Severity::error, {document.source, {}}, error.what(), error.help()}};
}

} // namespace

Json diagnostics(const Document& document) {
    Json list = Json::array();
    for (const Diagnostic& found : review_document(document)) {
        const Source& source = *found.where.source;
        const bool is_here = source.text() == document.source->text();
        if (!is_here && found.severity != Severity::error) continue;
        list.push_back({{"range", range_of(*document.source, is_here ? found.where.span : Span{})},
                        {"severity", found.severity == Severity::error ? 1 : 2},
                        {"source", "cordon"},
                        {"message", (is_here ? "" : source.name() + ": ") + found.message +
                                        (found.help.empty() ? "" : "; " + found.help)}});
    }
    return list;
}

Json completions(const Document& document, const Json& position) {
    const Source& source = *document.source;
    const std::size_t offset = offset_of(source, position);
    std::string_view typed = source.text({source.line(offset).begin, offset});
    typed.remove_prefix(typed.rfind('{') + 1);
    const std::size_t partial = typed.size() - (typed.find_last_of(" \t,") + 1);
    const Json range = range_of(source, {offset - partial, offset});
    Json items = Json::array();
    for (const std::string_view text :
         words_after(split(typed.substr(0, typed.size() - partial), " \t,"))) {
        items.push_back({{"label", text}, {"textEdit", {{"range", range}, {"newText", text}}}});
    }
    return items;
}

Json hover(const Document& document, const Json& position) {
    const Pointed pointed = pointed_at(document, position);
    const auto& known = pointed.is_used ? standard_modules() : meanings;
    const auto found = known.find(pointed.word);
    if (found == known.end()) return nullptr;
    const std::string text(found->second);
    return {
        {"contents",
         {{"kind", "markdown"}, {"value", pointed.is_used ? "```cordon\n" + text + "```" : text}}}};
}

Json definition(const Document& document, const Json& position) {
    const Pointed pointed = pointed_at(document, position);
    if (!pointed.is_used) return nullptr;
    std::string path = normal_path(pointed.word, parent_of(document.path));
    if (const auto module = standard_modules().find(pointed.word);
        module != standard_modules().end()) {
        // An editor can open only a file, and the modules are built in.
        path = join_path(Host::current().cache_root, "modules/" + pointed.word + ".cordon");
        os::make_folders(std::string(parent_of(path)));
        os::replace_file(path, module->second);
    }
    return {{"uri", "file://" + percent_encoded(path)}, {"range", range_of(*document.source, {})}};
}

std::optional<std::string> formatted(const std::shared_ptr<const Source>& source,
                                     Diagnostics& diagnostics) {
    return syntax::format(source, diagnostics);
}

Json formatting(const Document& document) {
    Diagnostics ignored;
    const auto text = formatted(document.source, ignored);
    if (!text) return nullptr;
    const Json edit{{"range", range_of(*document.source, {0, document.source->text().size()})},
                    {"newText", *text}};
    return Json::array({edit});
}

} // namespace cordon::authoring
