#include "workspace/toolchains.hpp"

#include "cordon/path.hpp"
#include "os/files.hpp"

namespace cordon {
namespace {

constexpr std::string_view shared_roots = "/opt /snap /home/linuxbrew/.linuxbrew";

constexpr std::string_view under_home =
    ".nvm .volta .fnm .bun/bin .deno/bin .pyenv .rustup .cargo/bin .rbenv .rvm .asdf .ghcup .opam "
    "go/bin sdk "
    ".sdkman/candidates .jdks miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs "
    ".pixi/bin .pixi/envs "
    ".nix-profile .local/bin .local/lib .local/pipx .local/share/pipx .local/share/mise "
    ".local/share/fnm "
    ".local/share/uv/python .local/share/uv/tools .tool-versions .terminfo .inputrc";

constexpr std::string_view naming_variables =
    "NVM_DIR VOLTA_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX RUSTUP_HOME GOROOT JAVA_HOME "
    "RBENV_ROOT DOTNET_ROOT "
    "ASDF_DATA_DIR MISE_DATA_DIR CUDA_HOME DEVELOPER_DIR LD_LIBRARY_PATH TERMINFO SSL_CERT_FILE "
    "SSL_CERT_DIR "
    "CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT "
    "CARGO_HTTP_CAINFO AWS_CA_BUNDLE "
    "NIX_SSL_CERT_FILE";

/// What a program in PREFIX/bin expects to find in PREFIX.
constexpr std::string_view beside_bin = "lib lib64 libexec include share pyvenv.cfg";

} // namespace

Paths find_toolchains(const Host& host, const PathResolver& resolver) {
    Paths found;
    const auto add = [&](const std::string& path) {
        if (!path.starts_with('/') || is_within_any(path, found) ||
            is_within_any(path, os::system_paths()))
            return false;
        const Resolution real = resolver.resolve(path);
        if (!real.exists || host.holds_home(real.path) || is_within(host.runtime_dir, real.path))
            return false;
        found.push_back(path);
        return true;
    };
    for (const std::string_view root : split(shared_roots, " ")) add(std::string(root));
    for (const std::string_view name : split(under_home, " ")) add(join_path(host.home, name));
    for (const std::string_view name : split(naming_variables, " ")) {
        for (const std::string& path : os::split_path_list(host.variable(name))) add(path);
    }
    for (const std::string& folder : os::split_path_list(host.variable("PATH"))) {
        const std::string bin = normal_path(folder);
        const std::string prefix(parent_of(bin));
        if (!add(folder) || last_name_of(bin) != "bin" || host.holds_home(prefix) ||
            last_name_of(prefix) == ".local")
            continue;
        for (const std::string_view name : split(beside_bin, " ")) add(join_path(prefix, name));
    }
    // Cargo reads this from any folder above the project, and stops if it cannot.
    const std::string cargo_config = join_path(host.home, ".cargo/config.toml");
    if (os::read_or_empty(cargo_config).find("token") == std::string::npos) add(cargo_config);
    return found;
}

} // namespace cordon
