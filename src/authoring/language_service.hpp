#pragma once

#include "cordon/diagnostic.hpp"
#include "support/json.hpp"

/// What an editor can ask about one open policy. Positions and answers are in LSP's shapes.
namespace cordon::authoring {

struct Document {
    std::string path;
    std::shared_ptr<const Source> source;
};

Json diagnostics(const Document& document);
Json completions(const Document& document, const Json& position);
Json hover(const Document& document, const Json& position);
Json definition(const Document& document, const Json& position);
Json formatting(const Document& document);
/// The whole text, evenly laid out. Unset if it has a syntax error.
std::optional<std::string> formatted(const std::shared_ptr<const Source>& source,
                                     Diagnostics& diagnostics);

} // namespace cordon::authoring
