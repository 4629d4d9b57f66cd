#pragma once

#include "cordon/pattern/address.hpp"
#include "cordon/vocabulary.hpp"

#include <map>
#include <span>

/// The headers in this folder are the seam between Cordon and the operating system. Paths on this
/// side of it are absolute and use `/`, as in cordon/path.hpp.
namespace cordon::os {

using Environment = std::map<std::string, std::string, std::less<>>;

System current_system();
/// Makes the process fit to run, whatever state the caller left it in. Returns its arguments, in
/// UTF-8 where the system has another form.
std::vector<std::string> prepare_process(int argc, char** argv);
Environment environment();
std::string current_folder();
std::string own_program();
/// Whether this process is confined by a Cordon that can start commands for it.
bool is_inside_cordon();
/// From the account database, which the caller cannot change. Empty if there is none.
std::string account_home();
/// This user's number. Empty on Windows.
std::string user_number();
std::string home_of(const std::string& user);

/// The system's usual places.
std::string organisation_folder();
std::string runtime_folder();
std::string hosts_file();
const std::vector<std::string>& system_paths();
const std::vector<std::string>& certificate_bundles();

/// A path as a user of this system typed it, in Cordon's form. It may still be relative.
std::string from_native(std::string_view path);
std::string to_native(std::string_view path);
/// The folders in a list such as PATH.
std::vector<std::string> split_path_list(std::string_view list);
std::string join_path_list(const std::vector<std::string>& folders);

std::vector<Address> own_addresses();
void fill_randomly(std::span<unsigned char, 64> bytes);

/// Letters and digits from the system's secure source.
inline std::string random_text(std::size_t length) {
    std::string text;
    for (std::array<unsigned char, 64> bytes{}; text.size() < length;) {
        fill_randomly(bytes);
        std::ranges::copy_if(bytes, std::back_inserter(text), [](unsigned char c) {
            return is_letter(static_cast<char>(c)) || is_digit(static_cast<char>(c));
        });
    }
    return text.substr(0, length);
}

/// Lets this process open as many descriptors as it may.
void raise_descriptor_limit();

} // namespace cordon::os
