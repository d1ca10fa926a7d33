#include "backends/cpu/linker.h"

#include <elf.h>
#include <lockstep/bytes.h>

#include <cstring>
#include <map>

namespace lockstep::cpu {
namespace {

[[noreturn]] void refuse(const std::string& what) { throw InternalError("the generated code has " + what); }

class Linker {
 public:
  explicit Linker(std::string_view file) : file_(file), header_(read<Elf64_Ehdr>(0)) {
    for (u32 i = 0; i < header_.e_shnum; ++i)
      sections_.push_back(read<Elf64_Shdr>(header_.e_shoff + i * sizeof(Elf64_Shdr)));
    for (const Elf64_Shdr& section : sections_) {
      places_.push_back(is_loaded(section) ? std::optional(place(section)) : std::nullopt);
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols_ = entries<Elf64_Sym>(section);
      names_ = contents(sections_.at(section.sh_link));
    }
  }

  Image link() && {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_RELA || !places_.at(section.sh_info)) continue;
      for (const Elf64_Rela& relocation : entries<Elf64_Rela>(section)) {
        const u64 at = *places_[section.sh_info] + relocation.r_offset;
        is_x86() ? relocate_x86(at, relocation) : relocate_arm(at, relocation);
      }
    }
    for (u32 symbol = 0; symbol < symbols_.size(); ++symbol) {
      if (name_of(symbol) != entry_name) continue;
      image_.entry = address_of(symbol);
      return std::move(image_);
    }
    refuse("no entry");
  }

 private:
  template <class T>
  T read(u64 offset) const {
    const std::string_view bytes = file_.substr(offset, sizeof(T));
    if (bytes.size() != sizeof(T)) refuse("an object file that is cut short");
    T value;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  template <class T>
  std::vector<T> entries(const Elf64_Shdr& section) const {
    std::vector<T> found;
    for (u64 at = 0; at < section.sh_size; at += sizeof(T)) found.push_back(read<T>(section.sh_offset + at));
    return found;
  }

  std::string_view contents(const Elf64_Shdr& section) const {
    return file_.substr(section.sh_offset, section.sh_size);
  }

  static std::string_view text_at(std::string_view strings, u32 offset) {
    strings = strings.substr(offset);
    return strings.substr(0, strings.find('\0'));
  }

  bool is_x86() const { return header_.e_machine == EM_X86_64; }
  std::string_view name_of(u32 symbol) const { return text_at(names_, symbols_.at(symbol).st_name); }
  bool is_the_hosts(u32 symbol) const { return symbols_.at(symbol).st_shndx == SHN_UNDEF; }

  /// No exception passes through generated code, so it needs no tables for unwinding.
  bool is_loaded(const Elf64_Shdr& section) const {
    const std::string_view name = text_at(contents(sections_.at(header_.e_shstrndx)), section.sh_name);
    if ((section.sh_flags & SHF_ALLOC) == 0 || name == ".eh_frame") return false;
    if ((section.sh_flags & SHF_WRITE) != 0 && section.sh_size != 0 && !name.starts_with(".data.rel.ro"))
      refuse("writable data in " + std::string(name));
    return true;
  }

  u64 reserve(u64 bytes, u64 alignment) {
    if (alignment > Image::alignment) refuse("a section that is aligned to more than a page");
    const u64 start = checked_round_up(image_.bytes.size(), std::max<u64>(alignment, 1));
    image_.bytes.resize(start + bytes);
    return start;
  }

  u64 place(const Elf64_Shdr& section) {
    const u64 start = reserve(section.sh_size, section.sh_addralign);
    if (section.sh_type != SHT_NOBITS)
      contents(section).copy(reinterpret_cast<char*>(image_.bytes.data() + start), section.sh_size);
    return start;
  }

  template <class T>
  void write(u64 at, T value) {
    if (at + sizeof value > image_.bytes.size()) refuse("a relocation outside it");
    std::memcpy(&image_.bytes[at], &value, sizeof value);
  }

  /// For a function of the host, that of its stub.
  u64 address_of(u32 symbol) {
    if (is_the_hosts(symbol)) return stub_of(symbol);
    const std::optional<u64>& section = places_.at(symbols_[symbol].st_shndx);
    if (!section) refuse("a symbol in a section that is not loaded");
    return *section + symbols_[symbol].st_value;
  }

  void write_pointer(u64 at, u32 symbol, i64 addend) {
    write<u64>(at, (is_the_hosts(symbol) ? 0 : address_of(symbol)) + addend);
    image_.pointers.push_back({at, std::string(is_the_hosts(symbol) ? name_of(symbol) : "")});
  }

  u64 slot_of(u32 symbol) {
    const auto [slot, is_new] = slots_.try_emplace(symbol);
    if (is_new) write_pointer(slot->second = reserve(8, 8), symbol, 0);
    return slot->second;
  }

  u64 stub_of(u32 symbol) {
    if (const auto found = stubs_.find(symbol); found != stubs_.end()) return found->second;
    const u64 slot = slot_of(symbol);
    const u64 stub = stubs_[symbol] = reserve(8, 8);
    if (is_x86()) {
      write<u16>(stub, 0x25FF);  // This is `jmp [rip + offset]`.
      write_offset(stub + 2, slot - 4);
    } else {
      write<u32>(stub, 0x58000010);      // This is `ldr x16, offset`.
      write<u32>(stub + 4, 0xD61F0200);  // This is `br x16`.
      write_words(stub, slot, 19, 5);
    }
    return stub;
  }

  static u64 fitted(u64 number, u32 bits) {
    if (number + (u64{1} << (bits - 1)) >= u64{1} << bits) refuse("a reference that reaches too far");
    return number & ((u64{1} << bits) - 1);
  }

  void write_offset(u64 at, u64 target) { write(at, static_cast<u32>(fitted(target - at, 32))); }

  /// Fills a field of an AArch64 instruction, which LLVM has left as zeros.
  void insert(u64 at, u64 field) {
    u32 instruction = 0;
    std::memcpy(&instruction, &image_.bytes.at(at + 3) - 3, sizeof instruction);
    write(at, instruction | static_cast<u32>(field));
  }

  void write_words(u64 at, u64 target, u32 bits, u32 shift) {
    insert(at, fitted(target - at, bits + 2) >> 2 << shift);
  }

  /// `adr` and `adrp` hold the two low bits of their distance apart from the others.
  void write_distance(u64 at, u64 distance) {
    const u64 field = fitted(distance, 21);
    insert(at, (field & 3) << 29 | field >> 2 << 5);
  }

  /// A Cortex-A53 may misplace an access after an `adrp` in the last two words of a page (its erratum
  /// 843419). There it becomes an `adr` of the same page, which differs in the top bit, if that reaches.
  void write_page(u64 at, u64 target) {
    constexpr u64 reach_of_adr = 1 << 20;
    const u64 distance = (target & ~u64{0xFFF}) - at;
    if ((at & 0xFFF) < 0xFF8 || distance + reach_of_adr >= 2 * reach_of_adr)
      return write_distance(at, (target >> 12) - (at >> 12));
    image_.bytes.at(at + 3) &= std::byte{0x7F};
    write_distance(at, distance);
  }

  void write_place_in_page(u64 at, u64 target, u32 scale) {
    if (target % (1U << scale) != 0) refuse("an access that is not aligned");
    insert(at, (target & 0xFFF) >> scale << 10);
  }

  void relocate_x86(u64 at, const Elf64_Rela& relocation) {
    const u32 symbol = ELF64_R_SYM(relocation.r_info);
    switch (const u32 type = ELF64_R_TYPE(relocation.r_info)) {
      case R_X86_64_64: return write_pointer(at, symbol, relocation.r_addend);
      case R_X86_64_PC32:
      case R_X86_64_PLT32: return write_offset(at, address_of(symbol) + relocation.r_addend);
      case R_X86_64_GOTPCREL:
      case R_X86_64_GOTPCRELX:
      case R_X86_64_REX_GOTPCRELX: return write_offset(at, slot_of(symbol) + relocation.r_addend);
      default: refuse("the x86-64 relocation " + std::to_string(type));
    }
  }

  void relocate_arm(u64 at, const Elf64_Rela& relocation) {
    const u32 symbol = ELF64_R_SYM(relocation.r_info);
    const auto target = [&] { return address_of(symbol) + relocation.r_addend; };
    switch (const u32 type = ELF64_R_TYPE(relocation.r_info)) {
      case R_AARCH64_ABS64: return write_pointer(at, symbol, relocation.r_addend);
      case R_AARCH64_PREL32: return write_offset(at, target());
      case R_AARCH64_CALL26:
      case R_AARCH64_JUMP26: return write_words(at, target(), 26, 0);
      case R_AARCH64_CONDBR19:
      case R_AARCH64_LD_PREL_LO19: return write_words(at, target(), 19, 5);
      case R_AARCH64_ADR_PREL_LO21: return write_distance(at, target() - at);
      case R_AARCH64_ADR_PREL_PG_HI21: return write_page(at, target());
      case R_AARCH64_ADD_ABS_LO12_NC:
      case R_AARCH64_LDST8_ABS_LO12_NC: return write_place_in_page(at, target(), 0);
      case R_AARCH64_LDST16_ABS_LO12_NC: return write_place_in_page(at, target(), 1);
      case R_AARCH64_LDST32_ABS_LO12_NC: return write_place_in_page(at, target(), 2);
      case R_AARCH64_LDST64_ABS_LO12_NC: return write_place_in_page(at, target(), 3);
      case R_AARCH64_LDST128_ABS_LO12_NC: return write_place_in_page(at, target(), 4);
      case R_AARCH64_ADR_GOT_PAGE: return write_page(at, slot_of(symbol));
      case R_AARCH64_LD64_GOT_LO12_NC: return write_place_in_page(at, slot_of(symbol), 3);
      default: refuse("the AArch64 relocation " + std::to_string(type));
    }
  }

  std::string_view file_;
  Elf64_Ehdr header_;
  Image image_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<std::optional<u64>> places_;  ///< Of each section in the image.
  std::vector<Elf64_Sym> symbols_;
  std::string_view names_;
  std::map<u32, u64> slots_;  ///< By symbol.
  std::map<u32, u64> stubs_;
};

}  // namespace

Image link(std::string_view object_file) { return Linker(object_file).link(); }

}  // namespace lockstep::cpu
