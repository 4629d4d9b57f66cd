#include "secrets/mirrors/relay.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

namespace cordon::mirrors {
namespace {

namespace xml = boost::property_tree;

/// The elements of settings.xml that say where packages come from. Logins are under `servers`,
/// `proxies` and `properties`, which are not here.
constexpr auto maven_source_elements = std::to_array<std::string_view>({"settings",
                                                                        "offline",
                                                                        "mirrors",
                                                                        "mirror",
                                                                        "mirrorOf",
                                                                        "mirrorOfLayouts",
                                                                        "blocked",
                                                                        "id",
                                                                        "url",
                                                                        "layout",
                                                                        "profiles",
                                                                        "profile",
                                                                        "activation",
                                                                        "activeByDefault",
                                                                        "jdk",
                                                                        "repositories",
                                                                        "repository",
                                                                        "pluginRepositories",
                                                                        "pluginRepository",
                                                                        "releases",
                                                                        "snapshots",
                                                                        "enabled",
                                                                        "updatePolicy",
                                                                        "checksumPolicy",
                                                                        "activeProfiles",
                                                                        "activeProfile"});

std::string maven_address(Relay& relay, std::string address) {
    for (const auto& [name, value] : relay.host.environment) {
        const std::string mention = "${env." + name + "}";
        if (address.contains(mention) &&
            !relay.policy.evaluator().decide({Action::env, name}).is_closed())
            boost::replace_all(address, mention, value);
    }
    return !address.contains("${") ? relay.clean("maven", address) : nowhere;
}

xml::ptree maven_sources_in(Relay& relay, const xml::ptree& element, bool keeps_all = false) {
    xml::ptree kept(element.data());
    for (const auto& [name, child] : element) {
        if (name == "url") {
            kept.add(name, maven_address(relay, child.data()));
        } else if (keeps_all || std::ranges::contains(maven_source_elements, name)) {
            // A profile's conditions decide whether its repositories count.
            kept.push_back(
                {name, maven_sources_in(relay, child, keeps_all || name == "activation")});
        }
    }
    return kept;
}

xml::ptree parse_maven_settings(const std::string& text) {
    xml::ptree settings;
    try {
        std::istringstream stream(text);
        xml::read_xml(stream, settings,
                      xml::xml_parser::no_comments | xml::xml_parser::trim_whitespace);
    } catch (const xml::xml_parser_error&) {
        // Maven reads more than this parser does, UTF-16 for one.
        settings.put("settings.mirrors.mirror.id", "unreadable-settings");
        settings.put("settings.mirrors.mirror.mirrorOf", "*");
        settings.put("settings.mirrors.mirror.url", "${unknown}");
    }
    return settings;
}

} // namespace

void relay_maven(Relay& relay) {
    const std::string text = relay.hidden_text(relay.host.home / ".m2/settings.xml");
    if (text.empty()) return;
    std::ostringstream kept;
    xml::write_xml(kept, maven_sources_in(relay, parse_maven_settings(text)));
    if (!kept.str().contains("<url>")) return;
    relay.files.add(".m2/settings.xml", kept.str());
    // Before 3.9, no variable can name the file itself.
    relay.variables["MAVEN_OPTS"] += " -Duser.home=" + relay.files.folder();
}

} // namespace cordon::mirrors
