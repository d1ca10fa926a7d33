#include <lockstep/bundle.h>

#include <iostream>

int main(int argc, char** argv) {
  try {
    const auto bundle = lockstep::Bundle::open(argc > 1 ? argv[1] : "saxpy.lkb");
    const auto saxpy = bundle.load(lockstep::open_device(argc > 2 ? argv[2] : "cpu"), "saxpy");
    std::vector<float> y = {10, 20, 30};
    saxpy.run(2.0F, std::vector<float>{1, 2, 3}, lockstep::into(y));
    std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
