#include "layers/policy_server.hpp"

#include "cordon/path.hpp"
#include "host/upstream.hpp"
#include "os/files.hpp"
#include "support/digest.hpp"
#include "support/url.hpp"
#include "tls/loader.hpp"

#include <chrono>

namespace cordon {
namespace {

constexpr std::size_t signature_size = 64;

/// As it is kept: the signature, then the text.
struct SignedPolicy {
    std::string bytes;

    [[nodiscard]] std::string signature() const { return bytes.substr(0, signature_size); }
    [[nodiscard]] std::string text() const {
        return bytes.substr(std::min(signature_size, bytes.size()));
    }
};

bool is_today_or_later(std::string_view date) {
    using namespace std::chrono;
    const auto parts = split(date, "-");
    if (parts.size() != 3 || date.size() != 10) return false;
    const auto part = [&](std::size_t i) { return parse_number<int>(parts[i]).value_or(0); };
    const year_month_day given = year(part(0)) / part(1) / part(2);
    return given.ok() && sys_days(given) >= floor<days>(system_clock::now());
}

/// Checks the signature, and returns the serial number that it covers.
std::uint64_t verified_serial(TlsModule& tls, const PolicyServer& server,
                              const SignedPolicy& policy) {
    const std::string text = policy.text();
    if (const std::string problem =
            tls.check_signature(server.public_key, text, policy.signature());
        !problem.empty())
        throw Error(problem);
    const auto field = [&](std::string_view label) {
        const auto lines = split(without_bom(text), "\r\n");
        const auto line =
            std::ranges::find_if(lines, [&](std::string_view l) { return l.starts_with(label); });
        return line == lines.end() ? std::string_view() : trim(line->substr(label.size()));
    };
    // The kept copy is the user's to replace, so these two are what bounds going back in time.
    const auto serial = parse_number<std::uint64_t>(field("# serial:"));
    if (!serial) throw Error("it has no `# serial: NUMBER` line");
    if (*serial < server.minimum_serial) throw Error("its serial number is below `minimum-serial`");
    const std::string_view expiry = field("# expires:");
    if (!expiry.empty() && !is_today_or_later(expiry)) {
        throw Error("its `# expires: YYYY-MM-DD` line is past, or malformed");
    }
    return *serial;
}

SignedPolicy fetch(const PolicyServer& server, const Settings& settings, const Host& host) {
    const auto url = Url::parse(server.url);
    if (!url) throw Error("its address cannot be read");
    Download request{url->host, url->port, url->target, url->host, url->port, std::nullopt};
    const Upstream upstream(settings, host);
    if (const UpstreamProxy* proxy = upstream.proxy_for(url->connection())) {
        if (!proxy->problem.empty()) throw Error(proxy->problem);
        request = {url->host,   url->port,   url->target,
                   proxy->host, proxy->port, proxy->authorization};
    }
    const OwnedTlsModule tls = load_tls_module(read_trusted_certificates(host));
    const TlsModule::Result text = tls->download(request);
    request.target.insert(std::min(request.target.find('?'), request.target.size()), ".sig");
    const TlsModule::Result signature = text.problem.empty() ? tls->download(request) : text;
    if (!signature.problem.empty()) throw Error(signature.problem);
    if (signature.value.size() != signature_size)
        throw Error("its `.sig` file is not a raw Ed25519 signature");
    return {signature.value + text.value};
}

/// A copy that cannot be kept only means fetching again.
void keep(const std::string& path, const SignedPolicy& policy) try {
    os::make_private_folder(std::string(parent_of(path)));
    os::replace_file(path, policy.bytes);
} catch (const Error&) { // NOLINT(*-empty-catch)
}

} // namespace

std::string obtain_served_policy(const PolicyServer& server, const Settings& settings,
                                 const Host& host) {
    const OwnedTlsModule tls = load_tls_module("");
    const std::string path = join_path(host.state_dir, "served/" + digest_of(server.url));
    // The copy is in the user's own folder, so it is checked each time like any other.
    const SignedPolicy kept{os::read_or_empty(path)};
    std::optional<std::uint64_t> kept_serial;
    try {
        kept_serial = verified_serial(*tls, server, kept);
    } catch (const Error&) { // NOLINT(*-empty-catch): as good as having none.
    }
    const auto age = os::age_of(path);
    if (kept_serial && !server.requires_fresh && age.count() >= 0 && age < server.refresh_after)
        return kept.text();

    try {
        const SignedPolicy fresh = fetch(server, settings, host);
        const std::uint64_t serial = verified_serial(*tls, server, fresh);
        if (kept_serial &&
            (serial < *kept_serial || (serial == *kept_serial && fresh.bytes != kept.bytes))) {
            throw Error("its serial number, " + std::to_string(serial) +
                        ", is not above that of the copy already seen");
        }
        keep(path, fresh);
        return fresh.text();
    } catch (const Error& error) {
        if (!kept_serial || server.requires_fresh) {
            throw Error("cannot use the organisation's policy from " + printable(server.url) +
                            ": " + error.what(),
                        "nothing runs without it; tell your administrator");
        }
    }
    keep(path, kept); // So that each launch does not wait for a server that is down.
    return kept.text();
}

} // namespace cordon
