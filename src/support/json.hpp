#pragma once

#include <nlohmann/json.hpp>

namespace cordon {

using Json = nlohmann::ordered_json;

// The library's readers and writers are slow to compile, so they are called only through these.

/// ASCII, so that it is safe on a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value, int indent = -1);
/// As a person would have typed it, for writing a file of theirs back.
std::string json_file_text(const Json& value);

/// Throws Json::parse_error.
Json parse_json(std::string_view text);
/// The same, but it skips comments, and tells `on_event` of each step.
Json parse_commented_json(std::string_view text, const Json::parser_callback_t& on_event);
/// A discarded value if `text` is not JSON.
Json try_parse_json(std::string_view text);

/// For texts that need not be UTF-8, such as paths.
std::string to_cbor(const Json& value);
Json from_cbor(std::string_view bytes);

} // namespace cordon
