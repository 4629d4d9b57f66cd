#include "seatbelt/profile.hpp"

#include "seatbelt/filters.hpp"

namespace cordon::seatbelt {
namespace {

using plugin::Verdict;

/// What developer tools need that no rule is about. Launch services, Apple events, the pasteboard
/// and the keychain stay closed, as does DNS, which is a way out.
constexpr std::string_view baseline = R"((allow process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read ipc-posix-sem ipc-posix-shm user-preference-read pseudo-tty)
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.FSEvents"))
(allow file-read-data file-read-metadata (literal "/"))
(allow file-ioctl (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (regex "^/dev/ttys[0-9]+$"))
(deny file-ioctl (ioctl-command 2147578994))
(deny system-fcntl (fcntl-command 80 110))
)"; // The two denials are TIOCSTI, and the calls that change a file through a read-only descriptor.

constexpr std::string_view keychain =
    R"((global-name "com.apple.SecurityServer") (global-name "com.apple.securityd")
  (global-name "com.apple.securityd.xpc") (global-name "com.apple.secd") (global-name "com.apple.security.keychaind")
  (global-name "com.apple.security.agent") (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))";

constexpr std::string_view reading =
    "file-read* file-read-metadata process-exec file-map-executable";
constexpr std::string_view writing = "file-write*";
constexpr std::string_view sockets = "network-outbound";
/// Filled in when the profile is written out.
constexpr std::string_view tagged = " (with message tag)";

std::string statement(bool allows, std::string_view operations, const std::string& filter) {
    return std::string(allows ? "(allow " : "(deny ")
               .append(operations)
               .append(allows ? "" : tagged) +
           "\n  " + filter + ")\n";
}

Filters trees_of(const std::vector<Target>& targets) {
    Filters filters;
    for (const Target& target : targets) add_tree(filters, std::get<PathPattern>(target));
    return filters;
}

std::vector<Action> accesses_under(const Rule& rule) {
    if (rule.effect == Effect::ask) return {Action::read};
    std::vector<Action> actions;
    for (const Action action : {Action::read, Action::write, Action::socket}) {
        if (bears_on(rule.effect, rule.action, action)) actions.push_back(action);
    }
    return actions;
}

std::string_view operations_for(Action action) {
    return action == Action::read ? reading : action == Action::write ? writing : sockets;
}

bool crosses_folders(const std::vector<Target>& targets) {
    return std::ranges::any_of(targets, [](const Target& t) {
        return std::ranges::any_of(std::get<PathPattern>(t).names(), PathPattern::is_any_depth);
    });
}

void judge_path_rule(const Rule& rule, const plugin::Verdicts& verdicts) {
    if (crosses_folders(grants(rule.effect) ? rule.except : rule.targets)) {
        return verdicts.rule(rule, Verdict::partial,
                             "a folder that holds a match of `**` can be moved in or out");
    }
    if (rule.effect == Effect::ask)
        return verdicts.rule(rule, Verdict::stricter, "nobody is asked, so it can only be read");
    const bool is_exact = grants(rule.effect) && rule.except.empty();
    verdicts.rule(rule, is_exact ? Verdict::exact : Verdict::stricter,
                  is_exact ? ""
                           : "the folders above a protected path cannot be made, moved or removed");
}

} // namespace

Profile::Profile(const plugin::Request& request, const plugin::Verdicts& verdicts)
    : request_(request) {
    const std::string temp =
        "(subpath " + string_literal(macos_spellings(request.raw.temp_dir)[0]) + ")";
    grants_ = statement(true, "network-bind network-inbound network-outbound", temp);
    for (const Rule& rule : request.policy().rules) {
        try {
            add(rule, verdicts);
        } catch (const Error& error) {
            verdicts.rule(rule, Verdict::none, error.what());
        }
    }
    verdicts.secrets(Verdict::exact);
    verdicts.closed_default(Verdict::partial,
                            "a write changes a file under all of its hard links; /tmp is closed, "
                            "and a server inside needs `allow listen`");
    verdicts.limit(Resource::time, Verdict::partial,
                   "only the command itself is ended, not what it left running");
}

void Profile::add_grant(const Rule& rule, const plugin::Verdicts& verdicts) {
    const Evaluator& rules = request_.evaluator();
    const Filters except = trees_of(rule.except);
    Filters plain;
    Filters ancestors;
    for (const Target& target : rule.targets) {
        const auto& pattern = std::get<PathPattern>(target);
        add_ancestors(ancestors, PathPattern::literal(pattern.root() + "/x"));
        Filters own;
        add_tree(own, pattern);
        for (const Action action : accesses_under(rule)) {
            // A grant that opens a guard comes after the guards, so it must leave out the others
            // itself.
            Filters unwanted = except;
            bool opens = false;
            const auto weigh = [&](const Hit& hit) {
                if (hit.rule->effect != Effect::guard || hit.is_exception || !hit.bears_on(action))
                    return;
                const bool is_opened = lies_inside(target, *hit.target);
                opens = opens || is_opened;
                if (!is_opened)
                    unwanted.push_back(
                        all_but(trees_of({*hit.target}), trees_of(hit.rule->except)));
            };
            const PathIndex::Cursor cursor = rules.paths().at(pattern.root());
            std::ranges::for_each(cursor.hits, weigh);
            PathIndex::for_each_beneath(
                cursor, [&](const Hit& hit, const PathIndex::Node&) { weigh(hit); });
            if (opens) openings_ += statement(true, operations_for(action), all_but(own, unwanted));
        }
        plain.insert(plain.end(), own.begin(), own.end());
    }
    // Resolving a path looks at each folder on the way.
    if (!ancestors.empty()) grants_ += statement(true, "file-read-metadata", any_of(ancestors));
    for (const Action action : accesses_under(rule))
        grants_ += statement(true, operations_for(action), all_but(plain, except));

    Filters above_exceptions;
    for (const Target& target : rule.except)
        add_ancestors(above_exceptions, std::get<PathPattern>(target));
    if (!above_exceptions.empty())
        denials_ +=
            statement(false, "file-write-unlink file-write-create", any_of(above_exceptions));
    judge_path_rule(rule, verdicts);
}

void Profile::add_restriction(const Rule& rule, const plugin::Verdicts& verdicts) {
    const Filters except = trees_of(rule.except);
    for (const Action action : accesses_under(rule)) {
        (rule.effect == Effect::deny ? denials_ : guards_) +=
            statement(false, operations_for(action), all_but(trees_of(rule.targets), except));
    }
    // Moving a folder above a protected path would carry it out of the rule, or put another in its
    // place.
    Filters ancestors;
    for (const Target& target : rule.targets)
        add_ancestors(ancestors, std::get<PathPattern>(target));
    if (!ancestors.empty())
        denials_ +=
            statement(false, "file-write-unlink file-write-create", all_but(ancestors, except));
    judge_path_rule(rule, verdicts);
}

void Profile::add(const Rule& rule, const plugin::Verdicts& verdicts) {
    const bool is_grant = grants(rule.effect);
    switch (rule.action) {
    case Action::read:
    case Action::write:
    case Action::socket:
        return is_grant ? add_grant(rule, verdicts) : add_restriction(rule, verdicts);
    case Action::git_config:
        return verdicts.rule(rule, Verdict::stricter, "git's config is guarded as a whole");
    case Action::connect:
        if (!is_grant) return verdicts.rule(rule, Verdict::exact);
        return verdicts.rule(rule, Verdict::stricter,
                             "only for programs that use the proxy variables");
    case Action::keychain:
        if (is_grant && request_.evaluator().allows(Action::keychain, ""))
            grants_ += statement(true, "mach-lookup", std::string(keychain));
        return verdicts.rule(rule, Verdict::exact);
    case Action::listen:
        return is_grant ? add_servers(rule, verdicts) : verdicts.rule(rule, Verdict::exact);
    case Action::env:
    case Action::secret:
    case Action::bypass: return; // Cordon holds these itself, and sends none.
    }
}

void Profile::add_servers(const Rule& rule, const plugin::Verdicts& verdicts) {
    const Evaluator& rules = request_.evaluator();
    constexpr unsigned most_ports = 64;
    for (const Target& target : rule.targets) {
        const auto ports = std::get<PortRange>(target);
        for (unsigned port = ports.first; port <= ports.last && port < ports.first + most_ports;
             ++port) {
            if (!rules.decide({Action::listen, "", static_cast<std::uint16_t>(port)}).allowed())
                continue;
            grants_ += statement(true, "network-bind network-inbound",
                                 "(local tcp \"localhost:" + std::to_string(port) + "\")");
        }
    }
    verdicts.rule(rule, Verdict::partial,
                  "a server cannot be kept to loopback or to its port; of a range, only the first "
                  "64 ports are opened");
}

std::string Profile::text(std::uint16_t proxy_port, const std::string& tag) const {
    // No `local ip` filter here: on an outbound rule it would admit every destination.
    const std::string proxy =
        statement(true, sockets, "(remote tcp \"localhost:" + std::to_string(proxy_port) + "\")");
    return "(version 1)\n(define tag " + string_literal(tag) + ")\n(deny default" +
           std::string(tagged) + ")\n" + std::string(baseline) + proxy + grants_ + guards_ +
           openings_ + denials_;
}

} // namespace cordon::seatbelt
