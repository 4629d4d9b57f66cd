#include "agents/documents.hpp"

#include <sstream>

namespace cordon::agents {
namespace {

/// Gives `put` the same as a TOML value. TOML has no null.
template <class Put>
void put_as_toml(const Json& value, Put put);

toml::table toml_table_from(const Json& object) {
    toml::table table;
    for (const auto& item : object.items())
        put_as_toml(item.value(), [&](auto value) { table.insert(item.key(), std::move(value)); });
    return table;
}

toml::array toml_array_from(const Json& list) {
    toml::array array;
    for (const Json& item : list)
        put_as_toml(item, [&](auto value) { array.push_back(std::move(value)); });
    return array;
}

template <class Put>
void put_as_toml(const Json& value, Put put) {
    if (value.is_object()) put(toml_table_from(value));
    if (value.is_array()) put(toml_array_from(value));
    if (value.is_string()) put(value.get<std::string>());
    if (value.is_boolean()) put(value.get<bool>());
    if (value.is_number_integer()) put(value.get<std::int64_t>());
    if (value.is_number_float()) put(value.get<double>());
}

} // namespace

Json json_from(const toml::node& node) {
    std::ostringstream text;
    text << toml::json_formatter(node);
    return parse_json(text.str());
}

Json parse_document(std::string_view text, const std::string& name) {
    if (name.ends_with(".toml")) return json_from(parse_toml(text, name));
    if (trim(without_bom(text)).empty()) return Json::object();
    try {
        Json document = parse_commented_json(text, nullptr);
        if (!document.is_object()) throw Error(ticked(name) + " does not hold a JSON object");
        return document;
    } catch (const Json::parse_error& error) {
        // The library's own message quotes the file, which may hold a key.
        const auto line = std::ranges::count(text.substr(0, error.byte), '\n') + 1;
        throw Error(printable(name) + ":" + std::to_string(line) + ": this is not valid JSON");
    }
}

std::string document_text(const Json& document, const std::string& name) {
    if (!name.ends_with(".toml")) return json_file_text(document);
    std::ostringstream text;
    text << toml_table_from(document) << '\n';
    return text.str();
}

void change_texts(Json& value, const std::function<void(Json& text)>& change) {
    if (value.is_string()) return change(value);
    if (!value.is_structured()) return;
    for (Json& part : value) change_texts(part, change);
}

Json merged(const Json& base, const Json& theirs, Json ours) {
    if (theirs == base) return ours;
    if (!theirs.is_object() || !ours.is_object()) return theirs;
    const Json none = Json::object();
    const Json& before = base.is_object() ? base : none;
    for (const auto& item : before.items()) {
        if (!theirs.contains(item.key())) ours.erase(item.key());
    }
    for (const auto& item : theirs.items()) {
        const auto old = before.find(item.key());
        if (old != before.end() && *old == item.value()) continue;
        Json& our = ours[item.key()];
        our = merged(old != before.end() ? *old : Json(), item.value(), std::move(our));
    }
    return ours;
}

} // namespace cordon::agents
