#include "os/shared_library.hpp"

#include "cordon/error.hpp"
#include "os/files.hpp"
#include "platform/library_path.hpp"

#include <boost/dll/shared_library.hpp>

#include <deque>
#include <mutex>

namespace cordon {

void* load_symbol(const std::string& path, const char* symbol) {
    static auto& loaded = *new std::deque<boost::dll::shared_library>; // Never unloaded.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (os::kind_of(path) == os::Kind::missing)
        throw Error(ticked(path) + " is missing", "reinstall it");
    try {
        const auto& library = loaded.emplace_back(library_path(path));
        if (!library.has(symbol))
            throw Error(ticked(path) + " does not export " + ticked(symbol),
                        "it is not a plugin for this Cordon");
        return &library.get<char>(symbol);
    } catch (const std::system_error& error) {
        throw Error("cannot load " + ticked(path) + ": " + printable(error.what()));
    }
}

} // namespace cordon
