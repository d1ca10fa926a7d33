#include "ir/packed_program.h"

#include "ir/element_rows.h"
#include "ir/signature.h"

namespace lockstep {
namespace {

/// The names of the enumerators, since several ops may share one in the kernel language.
constexpr auto op_names = std::to_array<std::string_view>({
#define LOCKSTEP_OP_NAME(id, ...) #id,
    LOCKSTEP_OPS(LOCKSTEP_OP_NAME)
#undef LOCKSTEP_OP_NAME
});

}  // namespace

void fields(Packer& archive, Op& op) {
  auto number = static_cast<u32>(op);
  archive.by_name(number, op_names);
}

void fields(Unpacker& archive, Op& op) {
  u32 number = 0;
  archive.by_name(number, op_names);
  op = static_cast<Op>(number);
}

template <class Archive>
void fields(Archive& archive, SourcePosition& position) {
  archive(position.file, position.line, position.column);
}

template <class Archive>
void fields(Archive& archive, Row& row) {
  archive(row.op, row.type, row.immediate);
  for (std::size_t i = 0; i < row.operand_count(); ++i) archive(row.operands[i]);
}

template <class Archive>
void fields(Archive& archive, ElementType& element) {
  archive(element.scalar, element.fields, element.item_bytes, element.axes, element.name, element.offset);
}

template <class Archive>
void fields(Archive& archive, ArrayForm& form) {
  archive(form.element, form.extents);
}

template <class Archive>
void fields(Archive& archive, Symbol& symbol) {
  archive(symbol.name, symbol.kind, symbol.type, symbol.length, symbol.size, symbol.contents, symbol.position,
          symbol.form, symbol.may_have_copies);
}

template <class Archive>
void fields(Archive& archive, ArrayParameter& array) {
  archive(array.buffer, array.element, array.is_packed, array.extents, array.strides);
}

template <class Archive>
void fields(Archive& archive, ReportSite& site) {
  archive(site.kind, site.text, site.position, site.calls);
}

template <class Archive>
void fields(Archive& archive, TrapSite& site) {
  archive(site.text, site.position, site.calls);
}

template <class Archive>
void fields(Archive& archive, Signature& signature) {
  archive(signature.arrays, signature.lists, signature.thread_counts, signature.log, signature.sites,
          signature.hidden_count, signature.has_index_space);
}

namespace {

template <class Archive, class Data>
void declarations(Archive& archive, Data& program) {
  archive(program.name, program.workgroup, program.threads.resident, program.threads.axes, program.position,
          program.symbols, program.traps, program.signature);
}

}  // namespace

void pack_program(Packer& archive, const Program& program) {
  const ProgramData& data = program.data();
  declarations(archive, data);
  std::vector<std::string> files;
  files.reserve(data.files.size());
  for (const SourceFile& file : data.files) files.push_back(file.name.substr(file.name.rfind('/') + 1));
  archive(files, data.rows.size());
  for (RowId id = 0; id < data.rows.size(); ++id) archive(data.rows[id], data.rows.marks[id]);
}

Program unpack_program(Unpacker& archive) {
  ProgramData data;
  declarations(archive, data);
  std::vector<std::string> files;
  u32 rows = 0;
  archive(files, rows);
  for (std::string& name : files) data.files.push_back({std::move(name), nullptr});
  for (; rows > 0; --rows) {
    Row row;
    u8 marks = 0;
    archive(row, marks);
    data.rows.append(row, data.position, marks);
  }
  return Program(std::move(data));
}

}  // namespace lockstep
