#include "linux/common/orders.hpp"

#include <nlohmann/json.hpp>

// CBOR, because paths and arguments need not be UTF-8.
namespace cordon {

using nlohmann::json;

static void to_json(json& out, const Rule& rule) {
    const auto texts = [](const std::vector<Target>& targets) {
        json list = json::array();
        for (const Target& target : targets) list.push_back(text_of(target));
        return list;
    };
    out = json::array({rule.effect, rule.action, rule.origin.layer, rule.origin.is_standard,
                       texts(rule.targets), texts(rule.except)});
}

static void from_json(const json& in, Rule& rule) {
    in.at(0).get_to(rule.effect);
    in.at(1).get_to(rule.action);
    in.at(2).get_to(rule.origin.layer);
    in.at(3).get_to(rule.origin.is_standard);
    for (const json& text : in.at(4))
        rule.targets.push_back(parse_target(rule.action, text.get_ref<const std::string&>()));
    for (const json& text : in.at(5))
        rule.except.push_back(parse_target(rule.action, text.get_ref<const std::string&>()));
}

namespace sandbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileGrants, readable, writable, devices, holes, brokers_reads,
                                   has_private_tmp, has_private_dev)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mount, kind, place, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Orders, argv, environment, working_dir, blocked_signals,
                                   open_streams, landlock_abi, has_namespaces, in_session, files,
                                   mounts, workspace, temp_dir, git_dirs, process_limit,
                                   memory_limit, limits_by_rlimit, has_cgroup)

std::string encode(const Orders& orders) {
    std::string bytes;
    json::to_cbor(orders, bytes);
    return bytes;
}

Orders decode_orders(const std::string& bytes) { return json::from_cbor(bytes).get<Orders>(); }

std::string encode(const std::vector<const Rule*>& rules) {
    json list = json::array();
    for (const Rule* rule : rules) list.push_back(*rule);
    std::string bytes;
    json::to_cbor(list, bytes);
    return bytes;
}

std::vector<Rule> decode_rules(const std::string& bytes) {
    return json::from_cbor(bytes).get<std::vector<Rule>>();
}

} // namespace sandbox
} // namespace cordon
