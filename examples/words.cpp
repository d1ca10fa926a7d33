// Runs examples/words.lk, and prints 6.
#include <lockstep/lockstep.h>

#include <cstdio>

int main() {
  const std::string text = "the same bytes on every device";
  const std::vector<lockstep::u8> bytes(text.begin(), text.end());
  const auto words =
      lockstep::compile(lockstep::open_device("auto"), lockstep::parse_file("examples/words.lk"));
  std::printf("%u\n", words.run(bytes).get<lockstep::u32>("count")[0]);
}
