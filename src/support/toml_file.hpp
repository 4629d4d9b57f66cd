#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"

#include <toml++/toml.h>

namespace cordon {

inline toml::table parse_toml(std::string_view text, const std::string& name) {
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const auto where = error.source().begin;
        throw Error(printable(name) + ":" + std::to_string(where.line) + ":" +
                    std::to_string(where.column) + ": " + printable(error.description()));
    }
}

/// Reads a table strictly: a wrong type or an unknown key is an error that names its line.
class TomlReader {
public:
    TomlReader(const toml::table& table, std::string file)
        : table_(table), file_(std::move(file)) {}

    [[nodiscard]] Error error(std::string_view key, const std::string& problem,
                              std::string help = {}) const {
        const toml::node* node = table_.get(key);
        const auto line = (node != nullptr ? *node : table_).source().begin.line;
        return Error(printable(file_) + ":" + std::to_string(line) + ": " + ticked(key) + " " +
                         problem,
                     std::move(help));
    }

    [[nodiscard]] std::vector<std::string> keys() const {
        std::vector<std::string> keys;
        for (const auto& entry : table_) keys.emplace_back(entry.first.str());
        return keys;
    }

    void allow_only(std::initializer_list<std::string_view> known) const {
        for (const std::string& key : keys()) {
            if (!std::ranges::contains(known, key))
                throw error(key, "is not a setting", suggest(key, known));
        }
    }

    template <class Value>
    [[nodiscard]] std::optional<Value> get(std::string_view key) const {
        auto value = table_[key].value_exact<Value>();
        if (value || !table_.contains(key)) return value;
        throw error(key, std::is_same_v<Value, bool>          ? "must be true or false"
                         : std::is_same_v<Value, std::string> ? "must be a string"
                                                              : "must be a whole number");
    }

    template <class Value>
    [[nodiscard]] Value required(std::string_view key) const {
        if (auto value = get<Value>(key)) return *value;
        throw error(key, "is missing");
    }

    [[nodiscard]] std::string as_text(std::string_view key) const {
        if (const auto number = table_[key].value_exact<std::int64_t>())
            return std::to_string(*number);
        if (const auto flag = table_[key].value_exact<bool>()) return *flag ? "true" : "false";
        return required<std::string>(key);
    }

    [[nodiscard]] std::optional<std::vector<std::string>> strings(std::string_view key) const {
        if (!table_.contains(key)) return std::nullopt;
        const toml::array* array = table_[key].as_array();
        if (array == nullptr || !(array->empty() || array->is_homogeneous<std::string>()))
            throw error(key, "must be a list of strings");
        std::vector<std::string> values;
        for (const toml::node& item : *array) values.push_back(item.value_or(std::string()));
        return values;
    }

    [[nodiscard]] std::optional<TomlReader> table(std::string_view key) const {
        if (const toml::table* inner = table_[key].as_table()) return TomlReader(*inner, file_);
        if (table_.contains(key)) throw error(key, "must be a table");
        return std::nullopt;
    }

    /// Those of `[[key]]`.
    [[nodiscard]] std::vector<TomlReader> tables(std::string_view key) const {
        std::vector<TomlReader> readers;
        if (!table_.contains(key)) return readers;
        if (!table_[key].is_array_of_tables()) throw error(key, "must be a list of tables");
        for (const toml::node& item : *table_[key].as_array())
            readers.emplace_back(*item.as_table(), file_);
        return readers;
    }

    /// Null if it is missing.
    [[nodiscard]] const toml::node* node(std::string_view key) const { return table_.get(key); }

private:
    const toml::table& table_;
    std::string file_;
};

} // namespace cordon
