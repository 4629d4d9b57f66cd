// The one place where toml++'s own code is compiled.
#define TOML_IMPLEMENTATION
#include "support/toml_file.hpp"
