#include <lockstep/kit.h>

#include <map>
#include <unordered_map>

#include "support/files.h"
#include "support/fork.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/sources.h"

namespace lockstep::kit {
namespace {

ParsedSource read_source(const Library& library, std::string_view file) {
  const std::string path = library.folder + (library.folder.empty() ? "" : "/") + std::string(file);
  const std::optional<std::string> source =
      library.read_file ? library.read_file(path) : read_file(path, text::max_source_bytes);
  if (!source) {
    throw Error(codes::bad_import, "the library has no file " + in_quotes(path),
                "give the path from `Library::folder`.");
  }
  return ParsedSource(*source,
                      {.file_name = path, .read_import = library.read_file, .constants = library.constants});
}

}  // namespace

struct KernelSet::State {
  Program program(std::string_view file, const std::string& choice) {
    auto source = sources.find(file);
    if (source == sources.end()) source = sources.emplace(file, read_source(library, file)).first;
    Program parsed = source->second.program(choice);
    return library.transform ? library.transform(parsed) : parsed;
  }

  Library library;
  std::mutex mutex;
  std::map<std::string, ParsedSource, std::less<>> sources;
  std::unordered_map<std::string, Kernel> kernels;
  std::string key;  ///< Kept between calls, so that finding a loaded kernel allocates nothing.
};

KernelSet::KernelSet(const Device& device, Library library)
    : device_(device), state_(std::make_unique<State>()) {
  state_->library = std::move(library);
}

KernelSet::KernelSet(KernelSet&& other) noexcept = default;
KernelSet& KernelSet::operator=(KernelSet&& other) noexcept = default;
KernelSet::~KernelSet() = default;

const Kernel& KernelSet::get(std::string_view file, std::string_view name,
                             std::initializer_list<Generic> generics) {
  const ForkSafeLock lock(state_->mutex);
  std::string& key = state_->key;
  key.assign(file).append(1, '\0').append(name);
  for (const Generic& generic : generics)
    key.append(1, &generic == generics.begin() ? '<' : ',').append(generic.text);
  if (generics.size() != 0) key += '>';
  if (const auto found = state_->kernels.find(key); found != state_->kernels.end()) return found->second;
  const Program program = state_->program(file, key.substr(file.size() + 1));
  return state_->kernels.emplace(key, device_.load(program)).first->second;
}

}  // namespace lockstep::kit
