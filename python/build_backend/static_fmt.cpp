// The compiled part of fmt 9, for a release wheel. conda-forge has it only as a shared library, which needs a
// newer libstdc++ than the wheel may ask for. Compiling it once is much quicker than FMT_HEADER_ONLY.
#include <fmt/format-inl.h>

namespace fmt::detail {

template void vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
template void buffer<char>::append<char>(const char*, const char*);
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
template dragonbox::decimal_fp<float> dragonbox::to_decimal<float>(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal<double>(double) noexcept;

}  // namespace fmt::detail
