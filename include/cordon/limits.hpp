#pragma once

#include <cstddef>

/// Bounds on input. docs/language.md states each of them.
namespace cordon::limits {

inline constexpr std::size_t policy_bytes = std::size_t{16} << 20;
inline constexpr std::size_t policy_files = 1024;
inline constexpr std::size_t use_depth = 32;
inline constexpr std::size_t block_depth = 8;
inline constexpr std::size_t word_bytes = 4096;
inline constexpr std::size_t errors_per_file = 20;
inline constexpr std::size_t comparison_steps = 2'000'000;

} // namespace cordon::limits
