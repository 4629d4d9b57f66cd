// Stands in for libFuzzer, so that the ordinary build runs each target on its seeds, on every
// prefix of them, and with each byte changed.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size); // NOLINT(*-naming)

int main(int argc, char** argv) try {
    std::size_t runs = 0;
    const auto run = [&](const std::string& input) {
        LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
        ++runs;
    };
    for (const auto& entry : std::filesystem::directory_iterator(argc > 1 ? argv[1] : "")) {
        std::ifstream file(entry.path(), std::ios::binary);
        const std::string seed{std::istreambuf_iterator<char>(file), {}};
        for (std::size_t at = 0; at < seed.size(); ++at) {
            run(seed.substr(0, at + 1));
            for (const char byte : {'\0', '\xFF', '\n'})
                run(std::string(seed).replace(at, 1, 1, byte));
        }
    }
    std::cout << runs << " inputs\n";
    return runs > 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
