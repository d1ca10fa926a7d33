#include <lockstep/kit.h>

#include <algorithm>
#include <atomic>
#include <forward_list>
#include <map>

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

std::string spelling(Generic generic) {
  if (generic.kind == Generic::Kind::Type) return std::string(name_of(static_cast<Type>(generic.value)));
  if (generic.kind == Generic::Kind::Truth) return generic.value != 0 ? "true" : "false";
  return std::to_string(generic.value);
}

struct Request {
  std::string_view file;
  std::string_view name;
  std::span<const Generic> generics;

  /// As `ParseOptions::kernel` takes it.
  std::string choice() const {
    std::string text(name);
    for (const Generic& generic : generics)
      text += (&generic == generics.data() ? "<" : ", ") + spelling(generic);
    return generics.empty() ? text : text + ">";
  }

  /// A library has few kernels, so the lengths of their names tell most apart.
  std::size_t hash() const {
    std::size_t sum = 7 * file.size() + name.size();
    for (const Generic& generic : generics) sum = 31 * sum + generic.value;
    return sum;
  }
};

struct Instance {
  std::string file;
  std::string name;
  std::vector<Generic> generics;
  Kernel kernel;
  const Instance* next;  ///< In its bucket.
};

const Kernel* find(const Instance* bucket, const Request& request) {
  for (const Instance* each = bucket; each != nullptr; each = each->next) {
    if (std::ranges::equal(each->generics, request.generics) && each->name == request.name &&
        each->file == request.file)
      return &each->kernel;
  }
  return nullptr;
}

}  // namespace

// Every launch looks its kernel up, so that takes no lock: instances are only ever added, each at the head of
// its bucket, and never change.
struct KernelSet::State {
  Program program(const Request& request) {
    auto source = sources.find(request.file);
    if (source == sources.end())
      source = sources.emplace(request.file, read_source(library, request.file)).first;
    Program parsed = source->second.program(request.choice());
    return library.transform ? library.transform(parsed) : parsed;
  }

  Library library;
  std::array<std::atomic<const Instance*>, 61> buckets{};
  std::mutex mutex;  ///< Guards the rest, and additions to the buckets.
  std::map<std::string, ParsedSource, std::less<>> sources;
  std::forward_list<Instance> instances;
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
  const Request request{file, name, generics};
  std::atomic<const Instance*>& bucket = state_->buckets[request.hash() % state_->buckets.size()];
  if (const Kernel* kernel = find(bucket, request)) return *kernel;

  const ForkSafeLock lock(state_->mutex);
  if (const Kernel* kernel = find(bucket, request)) return *kernel;
  state_->instances.push_front(
      {std::string(file), std::string(name), generics, device_.load(state_->program(request)), bucket});
  bucket = &state_->instances.front();
  return state_->instances.front().kernel;
}

}  // namespace lockstep::kit
