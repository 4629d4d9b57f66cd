#pragma once

#include "cordon/pattern/host_pattern.hpp"

#include <map>
#include <mutex>

namespace cordon::net {

// These turn the address that a command connects to back into the name that it meant.

/// The names that the command finds in the hosts file.
class NameTable {
public:
    explicit NameTable(std::string_view hosts_file) {
        for (const std::string_view line : split(hosts_file, "\n")) {
            const auto fields = split(line.substr(0, line.find('#')), " \t\r");
            const auto address = fields.empty() ? std::nullopt : Address::parse(fields[0]);
            for (std::size_t i = 1; address && i < fields.size(); ++i) {
                const auto name = canonical_host_name(fields[i]);
                if (!name) continue;
                listed_names_[*address].push_back(*name);
                listed_addresses_[*name].push_back(*address);
            }
        }
    }

    [[nodiscard]] std::vector<Address> listed_addresses(const std::string& name) const {
        const auto found = listed_addresses_.find(name);
        return found == listed_addresses_.end() ? std::vector<Address>{} : found->second;
    }

    [[nodiscard]] std::vector<std::string> listed_names(const Address& address) const {
        const auto found = listed_names_.find(address);
        return found == listed_names_.end() ? std::vector<std::string>{} : found->second;
    }

private:
    std::map<Address, std::vector<std::string>> listed_names_;
    std::map<std::string, std::vector<Address>> listed_addresses_;
};

/// The command gets a stand-in address for every other name that it looks up.
class StandIns {
public:
    /// Unset once every stand-in is taken.
    std::optional<Address> address_for(const std::string& name, bool is_v4) {
        const std::scoped_lock lock(mutex_);
        if (!numbers_.contains(name) && names_.size() >= 0x7FFE) return std::nullopt;
        const auto [known, is_new] = numbers_.try_emplace(name, names_.size() + 1);
        if (is_new) names_.push_back(name);
        return stand_in(known->second, is_v4);
    }

    [[nodiscard]] std::optional<std::string> name_behind(const Address& address) const {
        const std::scoped_lock lock(mutex_);
        const std::size_t number = (address.bytes[14] & 0x7FU) * 256U + address.bytes[15];
        if (number == 0 || number > names_.size() || address != stand_in(number, address.is_v4()))
            return std::nullopt;
        return names_[number - 1];
    }

private:
    /// From 198.19.128.0/17, which is set aside for benchmarks, or from a private IPv6 prefix.
    static Address stand_in(std::size_t number, bool is_v4) {
        Address address = is_v4 ? Address::v4(198, 19, 0, 0) : Address{{0xFD, 0xC0, 0x4D, 1}};
        address.bytes[14] = static_cast<std::uint8_t>(0x80U | (number >> 8U));
        address.bytes[15] = static_cast<std::uint8_t>(number);
        return address;
    }

    mutable std::mutex mutex_;
    std::map<std::string, std::size_t> numbers_;
    std::vector<std::string> names_;
};

/// In a session, one gateway answers a lookup and another takes the connection, so all share these.
inline StandIns& stand_ins() {
    static auto& shared = *new StandIns; // A gateway's thread may outlast `main`.
    return shared;
}

} // namespace cordon::net
