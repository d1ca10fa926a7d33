#include "library/datalog/engine/kernels.h"

#include <lockstep/parallel.h>

#include <algorithm>

#include "support/embedded.h"

namespace lockstep::datalog {
namespace {

constexpr u32 gpu_group = 256;
/// Longer code would take the compiler more time than it is likely to save.
constexpr u32 most_specialised_words = code_word::HeaderSize + 100 * instruction_words;
/// One word stands for no code, since a table cannot be empty.
constexpr std::array<u32, 1> no_code = {0};

u32 forms(Form a, Form b) { return static_cast<u32>(a) | static_cast<u32>(b) << 2; }

}  // namespace

Tuning::Tuning(const Traits& traits, kit::Schedule schedule)
    : is_for_gpu(kit::is_for_gpu(traits, schedule)),
      block(is_for_gpu ? 1 : 1024),
      first_slots(1 << 16),
      matrix_rows(1 << 14),
      sparse_rows(1 << 15),
      distinct_fan_out(8),
      thin_rows(is_for_gpu ? 4 : 32),
      thin_rounds(1000) {
  const bool is_real_gpu = kit::class_of(traits) == kit::DeviceClass::Gpu;
  // A CPU's batch stays in its caches between the stages.
  batch = is_real_gpu ? 1 << 23 : std::clamp(traits.compute_units, 2U, 64U) << 16;
  least_batch = is_real_gpu ? batch : std::max(batch / 16, 1U << 15);
  hot_items = is_real_gpu ? 1 << 24 : 1 << 20;
  dense_bytes = is_real_gpu ? 64 << 20 : 1 << 20;
  // A software driver cuts long loops short.
  walk_items = traits.is_software ? 64 : 4096;
  fused_bytes = is_for_gpu ? ~u64{0} : 1 << 20;
}

Kernels::Kernels(const Device& device, const Tuning& tuning, u32 word_bits)
    : tuning_(tuning),
      no_words_(AnyBuffer().reinterpret(word_bits == 64 ? Type::U64 : Type::U32)),
      set_(device, library(no_code)),
      scratch_(device, kit::ScratchPool::Growth::Spare),
      commands_(device),
      tally_(device.allocate<u64>(2)) {}

Kernels::~Kernels() = default;

kit::Library Kernels::library(std::span<const u32> code) const {
  const auto read_file = [word_file =
                              word_type() == Type::U64 ? "word64.lk" : "word32.lk"](std::string path) {
    if (path.ends_with("/word.lk")) path.replace(path.rfind('/') + 1, std::string::npos, word_file);
    return std::optional<std::string>(embedded_file(path));
  };
#define LOCKSTEP_CONSTANT(name, constant) {#constant, Function::name},
  return {.folder = "library/datalog/kernels",
          .constants = {{"IS_GPU", tuning_.is_for_gpu},
                        {"GROUP", tuning_.is_for_gpu ? gpu_group : 1},
                        {"BLOCK", tuning_.block},
                        {"NUMBER", Kind::Number},
                        {"FLOAT", Kind::Float},
                        {"HASHED", Form::Hashed},
                        {"ANY_FORM", Form::Any},
                        {"WITH_FLOATS", feature::Floats},
                        {"WITH_POWER", feature::FloatPower},
                        {"WITH_CELLS", feature::DenseSink},
                        {"DENSE", Form::Dense},
                        {"SPARSE", Form::Sparse},
                        {"PACKED", matrix_word::Packed},
                        {"LINE_SLOTS", tuning_.is_for_gpu ? slots_of_a_line / 2 : slots_of_a_line},
                        {"SALT", matrix_word::Salt},
                        {"RANGES", matrix_word::Ranges},
                        {"MATRIX_HEADER", matrix_word::HeaderSize},
                        {"SLOT_ROW", slot_word::Row},
                        {"SLOT_HASH", slot_word::Hash},
                        {"SLOT_START", slot_word::Start},
                        {"SLOT_LENGTH", slot_word::Length},
                        {"SLOT_WORDS", slot_word::Count},
                        {"MATCH_BITS", match_bits},
                        {"SKETCH_BITS", sketch_bits},
                        {"STAGED_WORDS", most_registers},
                        {"CODE", code},
                        {"FRAME_WIDTH", code_word::FrameWidth},
                        {"MATCH_WIDTH", code_word::MatchWidth},
                        {"OUTPUT", code_word::Output},
                        {"OUTPUT_WIDTH", code_word::OutputWidth},
                        {"FAN_OUT", code_word::FanOut},
                        {"CODE_HEADER", code_word::HeaderSize},
                        {"INSTRUCTION_WORDS", instruction_words},
                        LOCKSTEP_DATALOG_INSTRUCTIONS(LOCKSTEP_CONSTANT)},
          .read_file = read_file};
#undef LOCKSTEP_CONSTANT
}

parallel::Algorithms& Kernels::algorithms() {
  if (!algorithms_) algorithms_ = std::make_unique<parallel::Algorithms>(device());
  return *algorithms_;
}

LoadedCode& Kernels::load(const Code& code) {
  const auto known = loaded_.find(code.words);
  if (known != loaded_.end()) return known->second;
  return loaded_.emplace(code.words, LoadedCode{code, device().upload(code.words)}).first->second;
}

u32 Kernels::features_for(const Code& code, bool has_matrices) {
  return (code.has_floats ? u32{feature::Floats} : 0) |
         (code.has_float_power ? u32{feature::FloatPower} : 0) |
         (has_matrices ? forms(Form::Any, Form::Any) | feature::DenseSink : 0);
}

const Kernel& Kernels::kernel_for(LoadedCode& stage, u64 items, const Tables& tables, const Sink& sink) {
  const Code& code = stage.code;
  const u32 matrices =
      forms(tables.a.form, tables.b.form) | (sink.cells.empty() ? 0 : u32{feature::DenseSink});
  stage.items += items;
  if (stage.items < tuning_.hot_items || code.words.size() > most_specialised_words)
    return get("stage.lk", "stage",
               {code.registers <= few_registers ? few_registers : most_registers,
                features_for(code, matrices != 0)});
  const auto known = stage.specialised.find(matrices);
  if (known != stage.specialised.end()) return known->second;
  kit::KernelSet own(device(), library(code.words));
  return stage.specialised
      .emplace(matrices,
               own.get("stage.lk", "stage", {code.registers + 1, features_for(code, false) | matrices}))
      .first->second;
}

u32 Kernels::arity_constant(u32 arity, u64 tuples) {
  if (arity >= inserted_.size()) return 0;
  inserted_[arity] += tuples;
  return inserted_[arity] >= tuning_.hot_items ? arity : 0;
}

void Kernels::record(const Kernel& kernel, std::initializer_list<kit::Named> arguments) {
  try {
    if (tuning_.observe) {
      submit();
      tuning_.observe(kernel, kit::Launch(kernel, arguments).arguments());
    }
    kit::Launch(kernel, arguments).record(commands_);
  } catch (...) {
    commands_.clear();
    throw;
  }
}

void Kernels::submit() {
  try {
    commands_.submit();
  } catch (...) {
    commands_.clear();
    throw;
  }
  commands_.clear();
}

Tally Kernels::submit_for_tally() {
  Tally counters{};
  commands_.read(counters, tally_);
  submit();
  return counters;
}

}  // namespace lockstep::datalog
