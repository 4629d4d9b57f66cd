#pragma once

#include "support/json.hpp"
#include "support/toml_file.hpp"

/// An agent's files of settings. All are handled as JSON, whether they are that or TOML.
namespace cordon::agents {

Json json_from(const toml::node& node);

/// `name` says which format it is. Empty text is an empty object. Throws, naming the file.
Json parse_document(std::string_view text, const std::string& name);
std::string document_text(const Json& document, const std::string& name);

/// Lets `change` replace each text within `value`, with a value of any type.
void change_texts(Json& value, const std::function<void(Json& text)>& change);

/// Takes what has changed from `base` to `theirs` into `ours`, and keeps the rest of that.
Json merged(const Json& base, const Json& theirs, Json ours);

} // namespace cordon::agents
