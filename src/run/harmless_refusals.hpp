#pragma once

#include "cordon/access.hpp"
#include "workspace/places.hpp"

/// Tools try many things that they do not need. These tell such refusals from the ones that matter.
namespace cordon {

/// False behind a folder that is closed to the user, since advice must not fail the command.
bool host_has(const std::string& path);

/// The C library tries these in every lookup, so they are not even recorded.
bool is_background_noise(const Access& access);
/// Whether tools try this as a matter of course, and carry on without it.
bool is_harmless_probe(const Access& access);
/// Whether it is where a tool keeps notes or looks for updates, which one that succeeds has done
/// without.
bool is_tools_own_business(const Places& places, const Access& access);
/// Tools look for optional files, and walk up from the workspace, without needing either.
bool is_mere_search(const Places& places, const Access& access);
/// Whether it reads one of the files in which tools look for their user's settings.
bool is_search_for_settings(const Places& places, const Access& access);

} // namespace cordon
