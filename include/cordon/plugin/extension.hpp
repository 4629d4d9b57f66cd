#pragma once

#include "cordon/plugin/abi.h"
#include "cordon/plugin/extensions.h"

#include <string_view>

/// Asks for and offers the extensions of extensions.h by their types.
namespace cordon::plugin {

struct ExtensionId {
    const char* name;
    uint32_t revision;
};

/// Specialise this for an extension of your own.
template <class Extension>
extern const ExtensionId id_of;
template <>
inline constexpr ExtensionId id_of<cordon_traits_1>{CORDON_TRAITS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_sessions_1>{CORDON_SESSIONS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_nesting_1>{CORDON_NESTING, 1};
template <>
inline constexpr ExtensionId id_of<cordon_copies_1>{CORDON_COPIES, 1};
template <>
inline constexpr ExtensionId id_of<cordon_private_folders_1>{CORDON_PRIVATE_FOLDERS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_records_1>{CORDON_RECORDS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_undo_1>{CORDON_UNDO, 1};
template <>
inline constexpr ExtensionId id_of<cordon_names_1>{CORDON_NAMES, 1};
template <>
inline constexpr ExtensionId id_of<cordon_rule_origin_1>{CORDON_RULE_ORIGINS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_folders_1>{CORDON_FOLDERS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_repositories_1>{CORDON_REPOSITORIES, 1};
template <>
inline constexpr ExtensionId id_of<cordon_questions_1>{CORDON_QUESTIONS, 1};
template <>
inline constexpr ExtensionId id_of<cordon_own_refusals_1>{CORDON_OWN_REFUSALS, 1};

/// The one of `offered` that has this name and revision, or null.
template <class... Extensions>
const void* offer(std::string_view name, uint32_t revision, const Extensions*... offered) {
    const void* found = nullptr;
    const auto consider = [&](const ExtensionId& id, const void* extension) {
        if (name == id.name && revision == id.revision) found = extension;
    };
    (consider(id_of<Extensions>, offered), ...);
    return found;
}

// Each of these is null where the other side lacks the extension, or is older than extensions.

template <class Extension>
const Extension* extension_of(const cordon_request& request) {
    if (!CORDON_HAS_MEMBER(cordon_request, &request, extension)) return nullptr;
    const ExtensionId id = id_of<Extension>;
    return static_cast<const Extension*>(request.extension(&request, id.name, id.revision));
}

template <class Extension>
const Extension* extension_of(const cordon_host& host) {
    if (!CORDON_HAS_MEMBER(cordon_host, &host, extension)) return nullptr;
    const ExtensionId id = id_of<Extension>;
    return static_cast<const Extension*>(host.extension(host.context, id.name, id.revision));
}

template <class Extension>
const Extension* extension_of(const cordon_backend& backend) {
    if (!CORDON_HAS_MEMBER(cordon_backend, &backend, extension) || backend.extension == nullptr)
        return nullptr;
    const ExtensionId id = id_of<Extension>;
    return static_cast<const Extension*>(backend.extension(id.name, id.revision));
}

} // namespace cordon::plugin
