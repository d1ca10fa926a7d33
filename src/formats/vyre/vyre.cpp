#include <fmt/core.h>
#include <lockstep/vyre.h>

#include <algorithm>

#include "formats/vyre/buffers.h"
#include "formats/vyre/codes.h"
#include "formats/vyre/text_form.h"
#include "formats/vyre/translate.h"
#include "runtime/codes.h"
#include "support/files.h"
#include "support/text.h"
#include "text/translation.h"

namespace lockstep {
namespace {

constexpr u64 longest_file = 64 << 20;
/// Two digits for a byte, and room for line ends.
constexpr u64 longest_text_form = 3 * longest_file;

/// What the host has to know of a buffer that takes data.
struct Input {
  std::string name;
  u64 least_length = 0;
  bool is_returned = false;
  std::optional<vyre::ByteRange> range;
};

struct Import {
  std::string source;
  std::vector<Input> inputs;
};

Import import_all(std::span<const std::byte> bytes, const std::string& file_name) {
  std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::optional<std::string> decoded = vyre::decode_text_form(file, file_name);
  if (decoded) file = *decoded;
  if (file.size() > longest_file) {
    throw Error(codes::vyre_malformed,
                fmt::format("the file goes on past offset {}, the format's limit", longest_file),
                "give a file that Vyre has saved.", {.file = file_name});
  }
  vyre::Module module = vyre::read_module(file, file_name);
  vyre::check(module);
  Import result{vyre::translate(module)};
  for (const vyre::Buffer& buffer : module.buffers) {
    if (buffer.starts_as_zeros()) continue;
    result.inputs.push_back({std::string(module.names[buffer.name]),
                             buffer.declared_bytes() / size_of(element_of(buffer)), buffer.is_returned(),
                             buffer.range});
  }
  return result;
}

}  // namespace

std::string import_vyre(std::span<const std::byte> file, const std::string& file_name) {
  return import_all(file, file_name).source;
}

std::string import_vyre_file(const std::string& path) {
  return import_vyre(bytes_of(read_file(path, longest_text_form)), path);
}

VyreProgram read_vyre(const std::string& path) {
  return VyreProgram(bytes_of(read_file(path, longest_text_form)), path);
}

struct VyreProgram::Contents {
  Program program;
  std::vector<Input> inputs;

  const Input* find(std::string_view name) const {
    const auto found = std::ranges::find(inputs, name, &Input::name);
    return found == inputs.end() ? nullptr : &*found;
  }
};

VyreProgram::VyreProgram(std::span<const std::byte> file, const std::string& file_name) {
  Import imported = import_all(file, file_name);
  const Program program = text::parse_translation(imported.source, file_name);
  validate(program);
  contents_ = std::make_shared<Contents>(Contents{program, std::move(imported.inputs)});
}

const Program& VyreProgram::program() const { return contents_->program; }

void VyreProgram::check_length(std::string_view name, u64 length) const {
  const Input* input = contents_->find(name);
  if (input == nullptr || length >= input->least_length) return;
  throw Error(codes::vyre_short_input,
              fmt::format("the input {} has {} elements, and the program declares {}", in_quotes(name),
                          length, input->least_length),
              "give at least as many; a longer input is kept whole.");
}

std::optional<HostSpan> VyreProgram::returned(std::string_view result, HostSpan whole) const {
  const Input* input = contents_->find(result);
  if (input != nullptr && !input->is_returned) return std::nullopt;
  if (input == nullptr || !input->range || input->range->end > whole.bytes.size()) return whole;
  const auto [begin, end] = *input->range;
  return HostSpan((begin | end) % size_of(whole.type) == 0 ? whole.type : Type::U8,
                  whole.bytes.subspan(begin, end - begin));
}

VyreResults VyreProgram::run(const Kernel& kernel, std::span<const Argument> arguments) const {
  const std::vector<u64> lengths = kernel.shape(arguments).lengths;
  for (std::size_t i = 0; i < lengths.size(); ++i)
    check_length(kernel.program().parameters()[i].name, lengths[i]);
  VyreResults results(kernel.run(arguments));
  for (std::size_t i = 0; i < results.whole_.size(); ++i) {
    const std::string& name = results.whole_.name(i);
    if (const std::optional<HostSpan> part = returned(name, results.whole_[i]))
      results.entries_.emplace_back(name, *part);
  }
  return results;
}

const std::pair<std::string, HostSpan>& VyreResults::entry(std::size_t index) const {
  if (index < size()) return entries_[index];
  throw Error(codes::no_such_result, fmt::format("there is no result {}: the run returned {}", index, size()),
              "count from 0, among the buffers that Vyre returns.");
}

const std::string& VyreResults::name(std::size_t index) const { return entry(index).first; }
HostSpan VyreResults::operator[](std::size_t index) const { return entry(index).second; }

HostSpan VyreResults::operator[](std::string_view name) const {
  for (const auto& [own, part] : entries_) {
    if (own == name) return part;
  }
  throw Error(codes::no_such_result, "there is no result " + in_quotes(name),
              "name a buffer that is ReadWrite, WriteOnly or is_output.");
}

}  // namespace lockstep
