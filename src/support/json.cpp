#include "support/json.hpp"

namespace cordon {

std::string json_text(const Json& value, int indent) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string json_file_text(const Json& value) { return value.dump(2) + "\n"; }

Json parse_json(std::string_view text) { return Json::parse(text); }

Json parse_commented_json(std::string_view text, const Json::parser_callback_t& on_event) {
    return Json::parse(text, on_event, true, true);
}

Json try_parse_json(std::string_view text) { return Json::parse(text, nullptr, false); }

std::string to_cbor(const Json& value) {
    std::string bytes;
    Json::to_cbor(value, bytes);
    return bytes;
}

Json from_cbor(std::string_view bytes) { return Json::from_cbor(bytes); }

} // namespace cordon
