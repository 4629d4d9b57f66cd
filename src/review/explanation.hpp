#pragma once

#include "cordon/change.hpp"
#include "cordon/decide.hpp"
#include "workspace/places.hpp"

/// Decisions, rules and changes, in words.
namespace cordon {

/// What a package manager is told in place of a mirror that cannot be passed on.
inline constexpr std::string_view unreadable_mirror_host = "unreadable-address.invalid";

/// "write ./src/a.c", "connect example.com:443".
std::string describe(const Access& access, const Places& places);
std::string describe(const Change& change, const Places& places);
/// What a widening gives, in ticks: "`write ~/notes`".
std::string grant_behind(const Change& gain, const Places& places);
/// The rule as it was bound, in the policy language.
std::string spell(const Rule& rule, const Places& places);
std::string spell_target(const Target& target, const Places& places);

/// Why the decision came out as it did.
std::string reason_for(const Access& access, const Decision& decision);
/// The narrowest statement that would grant `access`, were no `deny` in the way.
std::string grant_for(const Access& access, const Decision& decision, const Places& places);
/// The line to add, or what to edit.
std::string fix_for(const Access& access, const Decision& decision, const Places& places);
/// The same for a model, which cannot change the policy and must ask.
std::string fix_for_agent(const Access& access, const Decision& decision, const Places& places);
/// The smallest standard module that allows a connection, if one does.
std::optional<std::string> module_for(const Access& access);

/// Tells a model how to ask the user for `statement`.
std::string request_for(std::string_view statement);

} // namespace cordon
