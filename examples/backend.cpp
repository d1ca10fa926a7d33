// A back end from outside the tree, held to the conformance suite.
//
// It runs one invocation after another, knows a few ops on `u32`, and refuses every other program. The suite
// then lists the refusals, and checks the rest bit for bit.
#include <lockstep/conform.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cstdio>

namespace {

using namespace lockstep;
using namespace lockstep::backend;

struct Bytes : Memory {
  explicit Bytes(u64 size) : blocks((size + 63) / 64) {}
  struct alignas(64) Block {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Block> blocks;
};

std::span<std::byte> bytes_in(const Range& range) {
  if (range.bytes == 0) return {};
  return std::as_writable_bytes(std::span(static_cast<Bytes*>(range.memory)->blocks))
      .subspan(range.offset, range.bytes);
}

constexpr std::array known_ops = {Op::Const, Op::GlobalId, Op::Add,   Op::Sub,     Op::Mul,
                                  Op::Xor,   Op::Shr,      Op::Lt,    Op::Declare, Op::Get,
                                  Op::Set,   Op::Load,     Op::Store, Op::If,      Op::End};

struct Code : Executable {
  explicit Code(Program source) : program(std::move(source)) {}
  u32 resident_groups() const override { return 1; }
  bool keeps_grid_barriers(Extent /*groups*/) const override { return false; }

  void run(std::span<const Binding> bindings, u32 invocation) const {
    std::vector<u32> values(program.row_count());
    std::vector<u32> variables(program.symbols().size());
    u32 skipped_ifs = 0;
    for (RowId id = 0; id < values.size(); ++id) {
      const Row row = program.row(id);
      const Op op = row.op;
      if (skipped_ifs > 0) {
        skipped_ifs += (op == Op::If ? 1 : 0) - (op == Op::End ? 1 : 0);
        continue;
      }
      const u32 a = row.operand_count() > 0 ? values[row.operands[0]] : 0;
      const u32 b = row.operand_count() > 1 ? values[row.operands[1]] : 0;
      if (op == Op::Const) values[id] = row.immediate;
      if (op == Op::GlobalId) values[id] = row.immediate == 0 ? invocation : 0;
      if (op == Op::Add) values[id] = a + b;
      if (op == Op::Sub) values[id] = a - b;
      if (op == Op::Mul) values[id] = a * b;
      if (op == Op::Xor) values[id] = a ^ b;
      if (op == Op::Shr) values[id] = a >> (b % 32);
      if (op == Op::Lt) values[id] = a < b ? 1 : 0;
      if (op == Op::Declare || op == Op::Set) variables[row.symbol()] = a;
      if (op == Op::Get) values[id] = variables[row.symbol()];
      if (op == Op::If && a == 0) skipped_ifs = 1;
      if ((op == Op::Load || op == Op::Store) && a < bindings[row.symbol()].value) {
        std::byte* element = &bytes_in(bindings[row.symbol()].range)[std::size_t{a} * 4];
        op == Op::Load ? std::memcpy(&values[id], element, 4) : std::memcpy(element, &b, 4);
      }
    }
  }

  Program program;
};

[[noreturn]] void refuse(const std::string& what) {
  // This code is what tells a refusal from a failure.
  constexpr ErrorCode unsupported{"D005", ErrorKind::Device, "A program that the device refuses"};
  throw Error(unsupported, "the toy has no " + what, "use another device.");
}

class Toy : public Backend {
 public:
  const Traits& traits() const override { return traits_; }

  std::vector<std::byte> compile(const Program& program) override {
    for (RowId id = 0; id < program.row_count(); ++id) {
      const Row row = program.row(id);
      if (std::ranges::count(known_ops, row.op) == 0) refuse(std::string(info(row.op).name));
      if (row.type > Type::U32) refuse(std::string(name_of(row.type)));
    }
    for (const Symbol& symbol : program.symbols()) {
      if (symbol.type != Type::U32 || symbol.is_array()) refuse("symbol like " + symbol.name);
    }
    if (program.workgroup().y * program.workgroup().z > 1 || program.threads().axes.size() > 1)
      refuse("second axis");
    return {};
  }

  std::unique_ptr<Executable> load(const Program& program, std::span<const std::byte> /*code*/) override {
    return std::make_unique<Code>(program);
  }

  std::unique_ptr<Memory> allocate(u64 bytes) override { return std::make_unique<Bytes>(bytes); }

  void submit(std::span<const Command> commands, Receipt& receipt) override {
    for (const Command& command : commands)
      std::visit([&](const auto& step) { execute(step, receipt); }, command);
  }

 private:
  static void execute(const Fill& fill, Receipt& /*receipt*/) {
    const std::span<std::byte> to = bytes_in(fill.to);
    for (u64 i = 0; i < to.size(); i += fill.pattern_bytes)
      std::memcpy(&to[i], &fill.pattern, fill.pattern_bytes);
  }
  static void execute(const Upload& upload, Receipt& /*receipt*/) {
    std::copy_n(upload.from, upload.to.bytes, bytes_in(upload.to).begin());
  }
  static void execute(const Copy& copy, Receipt& /*receipt*/) {
    std::ranges::copy(bytes_in(copy.from), bytes_in(copy.to).begin());
  }
  static void execute(const Read& read, Receipt& receipt) {
    std::ranges::copy(bytes_in(read.from), read.to);
    receipt.add_read(read.from.bytes);
  }
  static void execute(const Launch& launch, Receipt& /*receipt*/) {
    const auto& code = static_cast<const Code&>(*launch.executable);
    for (std::size_t i = 0; i < launch.bindings.size(); ++i) {
      if (code.program.parameters()[i].is_zeroed())
        std::ranges::fill(bytes_in(launch.bindings[i].range), std::byte{0});
    }
    for (u32 i = 0; i < launch.groups.x * code.program.workgroup().x; ++i) code.run(launch.bindings, i);
  }

  Traits traits_{.name = "toy", .description = "an example"};
};

/// A kernel of one's own can have a spec too.
conform::Spec gray_code_spec() {
  const Program program = parse("kernel gray(x: u32, r: out u32[1]) { r[0] = x ^ (x >> 1); }");
  return {.id = "gray.u32",
          .signature = conform::signature_of(program),
          .program = program,
          .is_elementwise = true,
          .reference = [](const conform::Case& test) {
            const u32 x = test.inputs[0].at<u32>();
            return conform::ValueList{conform::Values::scalar(x ^ (x / 2))};
          }};
}

}  // namespace

int main() try {
  register_backend("toy", "an example", [](u32, const DeviceOptions&) { return std::make_unique<Toy>(); });
  conform::Suite suite = conform::Suite::standard();
  suite.add(gray_code_spec());

  const conform::Report report =
      suite.run(open_device("toy"), {.ops = "add.u*,sub.u32,mul.u32,xor.u32,shr.u32,gray.*"});
  std::fputs(report.to_text().c_str(), stdout);
  return report.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
