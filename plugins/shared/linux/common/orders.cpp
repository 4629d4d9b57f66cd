#include "linux/common/orders.hpp"

#include "platform/linux/packet.hpp"

namespace cordon::sandbox {

std::string encode(const Orders& orders) { return posix::encode(orders); }
Orders decode_orders(const std::string& bytes) { return posix::decode<Orders>(bytes); }

std::string encode(const Launch& launch) { return posix::encode(launch); }
Launch decode_launch(const std::string& bytes) { return posix::decode<Launch>(bytes); }

std::string encode_broker_rules(const BoundPolicy& policy) {
    const auto is_for_broker = [](const Rule& rule) { return rule.action != Action::connect; };
    posix::Packet packet;
    packet.write(static_cast<std::size_t>(std::ranges::count_if(policy.rules, is_for_broker)));
    for (const Rule& rule : policy.rules) {
        if (is_for_broker(rule)) packet.write(rule);
    }
    return std::move(packet.bytes);
}

std::vector<Rule> decode_rules(const std::string& bytes) {
    return posix::decode<std::vector<Rule>>(bytes);
}

} // namespace cordon::sandbox
