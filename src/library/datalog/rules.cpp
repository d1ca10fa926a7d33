#include "library/datalog/front/compile.h"
#include "support/files.h"

namespace lockstep::datalog {

Rules Rules::parse(std::string_view source, const SourceOptions& options) {
  return Rules(std::make_shared<const Core>(compile_program(std::string(source), options)));
}

Rules Rules::parse_file(const std::string& path, SourceOptions options) {
  constexpr u64 most_bytes = u64{256} << 20;
  if (options.file_name.empty()) options.file_name = path;
  return parse(read_file(path, most_bytes), options);
}

u32 Rules::word_bits() const { return core_->values.word_bits(); }

const std::vector<Declaration>& Rules::relations() const { return core_->declarations; }

const Declaration& Rules::relation(std::string_view name) const {
  return core_->declarations[core_->find_relation(name)];
}

const std::vector<Directive>& Rules::directives() const { return core_->directives; }

}  // namespace lockstep::datalog
