// What the subcommands that take a kernel share: its file, its `NAME=VALUE` inputs, and the device.
#pragma once

#include <lockstep/arrays.h>
#include <lockstep/bundle.h>
#include <lockstep/vyre.h>

#include "cli/command.h"

namespace lockstep::cli {

inline constexpr Option file_option{"FILE", "", "The kernel's `.lk` or `.vir` file", Count::Required};
inline constexpr Option values_option{"NAME=VALUE", "", "An input: a number, a comma list, or @PATH",
                                      Count::Any};
inline constexpr Option shape_option{"--shape", "NAME=N,M", "The extents of an input that is no `.npy` file",
                                     Count::Any};
inline constexpr Option kernel_option{"--kernel", "K",
                                      "The kernel, with any generic arguments: 'scan<u32, 4>'"};
inline constexpr Option grid_option{"--grid", "X,Y,Z", "The number of workgroups, in place of threads(...)"};
inline constexpr Option device_option{"--device", "D",
                                      "reference, cpu, cuda[:N], vulkan[:N] or auto, the default"};
inline constexpr Option steps_option{"--steps", "N", "The most steps of one launch on the interpreter"};

/// The program of `file_option` and `kernel_option`.
struct KernelFile {
  Program program;
  std::optional<VyreProgram> vyre;  ///< If it is a `.vir` file.
  std::optional<Bundle> bundle;     ///< If it is a `.lkb` file.
};

inline constexpr std::string_view vyre_extension = ".vir";
inline constexpr std::string_view bundle_extension = ".lkb";

/// In any letter case.
bool has_extension(const std::string& path, std::string_view extension);

/// Refuses a bundle, which only `run` takes.
KernelFile read_kernel_file(const Options& options);

/// These validate the program too.
KernelFile load_kernel_file(const Options& options);
inline Program load_program(const Options& options) { return load_kernel_file(options).program; }

/// The device of `device_option`, bounded by `--threads` and any `steps_option`. `auto` chooses by the
/// workload.
Device open_device(const Options& options, std::optional<Workload> workload = std::nullopt);

class WatchedFiles;

/// The arguments of `values_option`, `shape_option` and `grid_option`. Throws unless each input has exactly
/// one value.
class Inputs {
 public:
  /// With `watched`, the binary files of `in` buffers are opened through it, and not copied.
  Inputs(const KernelFile& file, const Options& options, WatchedFiles* watched = nullptr);

  /// One for each input, by name and in the kernel's order, and then any `Grid`. They point into this object.
  std::span<const Argument> arguments() const { return arguments_; }
  /// The elements of an `in` or `inout` parameter.
  LoadedArray& array(u32 parameter) { return arrays_.at(parameter); }
  /// The PATH of each `@PATH`, by parameter.
  const std::map<u32, std::string>& paths() const { return paths_; }
  /// The shape of each `.npy` file that a flat `inout` buffer was read from, by parameter.
  const std::map<u32, std::vector<u64>>& flattened_shapes() const { return flattened_shapes_; }

 private:
  Program program_;
  std::map<u32, std::string> paths_;
  std::map<u32, std::vector<u64>> flattened_shapes_;
  std::map<u32, LoadedArray> arrays_;
  std::vector<Argument> arguments_;
};

}  // namespace lockstep::cli
