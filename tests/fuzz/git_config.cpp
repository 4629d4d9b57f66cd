#include "cordon/git_config.hpp"

#include "target.hpp"

void fuzz(std::string_view input) {
    for (const auto& entry :
         cordon::git_config::parse(input).value_or(std::vector<cordon::git_config::Entry>{})) {
        require(entry.key.find_first_of(std::string_view("\n\0", 2)) == std::string::npos);
    }
}
