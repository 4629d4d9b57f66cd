#include "trust/record.hpp"

#include "support/digest.hpp"
#include "support/json.hpp"

namespace cordon {
namespace {

constexpr int record_format = 1;

AbsolutePath record_path(const Host& host, const std::string& policy_file) {
    return host.state_dir / "trust" / (digest_of(normal_path(policy_file)) + ".cbor");
}

} // namespace

TrustRecord TrustRecord::of(const EffectivePolicy& policy) {
    TrustRecord record{"", {}, policy.binding().project_links};
    for (const PolicyFile& file : policy.sources().files) {
        if (file.layer != Layer::project || file.path.empty()) continue;
        if (record.policy.empty()) record.policy = file.path;
        record.files[file.path] = file.source->text();
    }
    return record;
}

std::optional<TrustRecord> read_trust_record(const Project& project) {
    const AbsolutePath path = record_path(project.host, project.policy_file);
    const auto bytes = os::read_if_present(path);
    if (!bytes) return std::nullopt;
    try {
        const Json stored = from_cbor(*bytes);
        if (stored.at("format") != record_format)
            throw Error(ticked(path) + " was written by a newer Cordon",
                        "upgrade, or run `cordon trust --revoke`");
        TrustRecord record{stored.at("policy"), stored.at("files"), stored.at("links")};
        if (record.policy != normal_path(project.policy_file)) return std::nullopt;
        return record;
    } catch (const Json::exception&) {
        throw Error("the trust record " + ticked(path) + " is damaged",
                    "run `cordon trust --revoke`, then `cordon trust`");
    }
}

void record_trust(const EffectivePolicy& policy) {
    const TrustRecord record = TrustRecord::of(policy);
    const AbsolutePath path = record_path(policy.host(), record.policy);
    os::make_private_folder(path.parent());
    os::replace_file(path, to_cbor({{"format", record_format},
                                    {"policy", record.policy},
                                    {"files", record.files},
                                    {"links", record.links}}));
}

bool revoke_trust(const Project& project) {
    const AbsolutePath path = record_path(project.host, project.policy_file);
    const bool existed = os::kind_of(path) != os::Kind::missing;
    os::remove_tree(path);
    return existed;
}

} // namespace cordon
