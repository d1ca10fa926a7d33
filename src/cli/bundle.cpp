#include <fmt/format.h>
#include <lockstep/text.h>
#include <unistd.h>

#include <algorithm>

#include "bundle/contents.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "driver/bundle_builder.h"
#include "runtime/binder.h"
#include "support/new_file.h"
#include "support/text.h"
#include "text/sources.h"

namespace lockstep::cli {
namespace {

void describe(const bundle::Stored& stored, const Options& options) {
  const auto signature = [&](const bundle::Named& kernel) {
    const Program& program = stored.programs[kernel.program];
    const std::string text = runtime::signature_text(program);
    return kernel.name + text.substr(text.find('(', program.name().size()));
  };
  if (!options.json()) {
    print_line(printable(fmt::format("targets: {}", fmt::join(stored.targets, ", "))));
    for (const bundle::Named& kernel : stored.kernels) print_line(printable(signature(kernel)));
    return;
  }
  JsonPrinter json;
  json.key("targets").open_array();
  for (const std::string& target : stored.targets) json.text(target);
  json.close().key("kernels").open_array();
  for (const bundle::Named& kernel : stored.kernels)
    json.open_object().key("name").text(kernel.name).key("signature").text(signature(kernel)).close();
  json.finish();
}

void add_source(driver::BundleBuilder& builder, const std::string& path, const Options& options) {
  ParsedSource source(read_file(path, text::max_source_bytes), {.file_name = path});
  std::vector<std::string> names = options.all(kernel_option.name);
  if (names.empty()) {
    for (const auto& [name, is_generic] : source.kernels()) {
      if (!is_generic) {
        names.push_back(name);
        continue;
      }
      throw Error(codes::bad_usage, fmt::format("the kernel {} is generic", in_quotes(name)),
                  fmt::format("give `--kernel` for each kernel to bundle, as in `--kernel '{}<...>'`.", name),
                  {.file = path});
    }
  }
  if (names.empty())
    names.emplace_back();  // The parser takes an imported kernel, or says that there is none.
  for (const std::string& name : names) {
    const Program program = source.program(name);
    builder.add(name.empty() ? program.name() : name, program);
  }
}

void add_file(driver::BundleBuilder& builder, const std::string& path, const Options& options) {
  const std::vector<std::string>& chosen = options.all(kernel_option.name);
  if (has_extension(path, bundle_extension)) {
    const Bundle old = Bundle::open(path);
    for (const std::string& name : chosen.empty() ? old.kernel_names() : chosen) builder.add(name, old);
  } else if (has_extension(path, vyre_extension)) {
    throw Error(codes::bad_usage, "a bundle cannot keep the rules of a `.vir` file's inputs and results",
                "convert it with `lockstep import`, and bundle the `.lk` file.", {.file = path});
  } else {
    add_source(builder, path, options);
  }
}

/// The bundle is no more readable than the files that it was made from.
Audience audience_of(const bundle::Stored& stored, const std::string& path) {
  Audience audience = Audience::of_file(path);
  for (const bundle::Named& kernel : stored.kernels) {
    for (const SourceFile& source : stored.programs[kernel.program].data().files) {
      if (source.text && access(source.name.c_str(), F_OK) == 0)
        audience.limit_to(Audience::of_file(source.name));
    }
  }
  return audience;
}

int make_bundle(const Options& options) {
  const std::string path = options.text(file_option.name);
  if (!options.has("-o")) {
    if (!has_extension(path, bundle_extension) || options.has("--target") || options.has(kernel_option.name))
      throw Error(codes::bad_usage, "`-o` is missing", "name the bundle to write, as in `-o kernels.lkb`.");
    describe(bundle::Contents::of(Bundle::open(path)).stored(), options);
    return status::success;
  }
  const std::string output = options.text("-o");
  if (!has_extension(output, bundle_extension)) {
    throw Error(codes::bad_option_value, fmt::format("the name {} does not end in `.lkb`", in_quotes(output)),
                "add that ending, by which `lockstep run` knows a bundle.");
  }
  driver::BundleBuilder builder(options.all("--target"));
  require_distinct(output, path);
  driver::require_bundle_path(output);
  add_file(builder, path, options);
  builder.save(output, audience_of(builder.stored(), path));
  describe(builder.stored(), options);
  return status::success;
}

}  // namespace

Command bundle_command() {
  return {"bundle",
          "Compile kernels ahead of time, or list what a bundle holds",
          {
              {file_option.name, "", "A `.lk` file, or a `.lkb` bundle to list or to compile again",
               Count::Required},
              {"-o", "OUT.lkb", "The bundle to write"},
              {kernel_option.name, "K", "A kernel to take, with any generic arguments; by default all",
               Count::Any},
              {"--target", "T[,U]...", "cpu, cuda and vulkan by default; or x86-64[-v1|-v3|-v4], arm64, sm_N",
               Count::Any},
          },
          make_bundle};
}

}  // namespace lockstep::cli
