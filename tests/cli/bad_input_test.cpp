// Bad input gets a quick error that names the cause, and leaves no output file.
#include <fmt/core.h>

#include "cli/shell.h"
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

struct Case {
  std::string input;
  std::string cause;
  int status = 2;
};

class BadInput : public ShellTest {
 protected:
  // The limit on CPU seconds is far above any honest answer, and turns a hang into a failure.
  void expect_no_run(const std::string& arguments, const std::string& cause, int status = 2) const {
    expect_refusal("ulimit -t 30; lockstep run --out saved " + arguments, cause, status);
    EXPECT_EQ(output_of("test ! -e saved || ls -A saved"), "") << arguments;
  }
};

std::string repeated(std::string_view text, u32 times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string doubling_functions(u32 count) {
  std::string text = "fn f0(x: u32) -> u32 { return x * x + 1; }\n";
  for (u32 i = 1; i <= count; ++i)
    text += fmt::format("fn f{0}(x: u32) -> u32 {{ return f{1}(f{1}(x)); }}\n", i, i - 1);
  return text + fmt::format("kernel k(n: u32, a: out u32[1]) {{ a[0] = f{}(n); }}", count);
}

TEST_F(BadInput, Kernels) {
  const std::string head = "kernel k(n: u32, a: out u32[1]) ";
  const Case cases[] = {
      {head + "{\n  a[0] = 1 +;\n}", "k.lk:2:13: error P"},
      {head + "{ a[0] = f32(n); }", "f32"},
      {"", "kernel"},
      {head + "workgroup(0) { }", "V012"},
      {head + "workgroup(1025) { }", "V012"},
      {head + "workgroup(65536, 65536, 1) { }", "V012"},
      {head + "{ if lid.x < 50 { barrier(); } }", "V010"},
      {"kernel k(n: u32, a: out u32[n * n]) { }", "V020"},
      {"kernel k(n: u32, a: out u32[1 - n]) { }", "V020"},
      {head + "{ a[0] = " + repeated("(", 1'000'000) + "n" + repeated(")", 1'000'000) + "; }", "deep"},
      {head + "{ a[0] = " + repeated("a[", 1'000'000) + "; }", "deep"},
      {head + "{ " + repeated("if n > 0 { ", 100'000) + " }", "V018"},
      {doubling_functions(64), "V019"},
      {head + "{\n  if n > 1 { trap(\"too many\"); }\n}", "too many", 1},
  };
  for (const Case& bad : cases) {
    SCOPED_TRACE(bad.input.substr(0, 100));
    write("k.lk", bad.input);
    expect_no_run("k.lk n=65536", bad.cause, bad.status);
  }
}

TEST_F(BadInput, Arguments) {
  write("k.lk", "kernel k(a: in u32[], n: i32, b: out u32[len(a)], f: out f32[1]) { }");
  write("odd.bin", "12345");
  write("words.txt", "1\n2\nthree\n");
  output_of(
      "lockstep run k.lk a=1,2,3 n=0 --out . && head -c 135 b.npy >cut.npy && head -c 30 b.npy >stub.npy");
  const Case cases[] = {
      {"a=1", "the input `n` has no value"},
      {"a=1 n=1 c=2", "no parameter `c`"},
      {"a=1 n=1 b=2", "`b` is an `out` buffer"},
      {"a=1 n=1 a=2", "`a` is given twice"},
      {"a=1, 2 n=1", "`2` is not of the form NAME=VALUE"},
      {"a=1 n=1,2", "`n` takes one i32"},
      {"a=1 n=", "`n` takes one i32"},
      {"a=1.5 n=1", "`a`: `1.5` is not a whole number"},
      {"a=1#2 n=1", "`1#2` is not a number"},
      {"a=-1 n=1", "`-1` is out of range for u32"},
      {"a=1 n=2147483648", "`2147483648` is out of range for i32"},
      {"a=@f.npy n=1", "holds f32"},
      {"a=@cut.npy n=1", "truncated"},
      {"a=@stub.npy n=1", "truncated"},
      {"a=@odd.bin n=1", "5 bytes, which is no multiple of the 4 bytes of one u32"},
      {"a=@words.txt n=1", "words.txt:3"},
      {"a=@missing.npy n=1", "missing.npy"},
      {"a=@examples n=1", "examples"},
      {"a=b.npy n=1", "write `a=@b.npy`"},
      {"a=1 n=1 --kernel other", "other"},
      {"a=1 n=1 --grid 0", "`--grid` cannot take `0`"},
      {"a=1 n=1 --grid 1,1,1,1", "`--grid` cannot take"},
      {"a=1 n=1 --grid 4294967295", "V021"},
      {"a=1 n=1 --repeat 0", "`--repeat` cannot take `0`"},
      {"a=1 n=1 --threads many", "`--threads` cannot take `many`"},
      {"a=1 n=1 --fast", "unknown option `--fast`"},
      {"a=1 n=1 --steps 0", "`--steps` cannot take `0`"},
      {"a=1 n=1 --device abacus", "abacus"},
      {"a=1 n=1 --device cuda:999", "cuda", 3},
      {"a=1 n=1 --device vulkan:999", "ulkan", 3},
  };
  for (const Case& bad : cases) expect_no_run("k.lk " + bad.input, bad.cause, bad.status);
}

TEST_F(BadInput, Usage) {
  expect_refusal("lockstep", "no command");
  expect_refusal("lockstep walk", "unknown command `walk`");
  expect_refusal("lockstep run", "FILE");
  expect_refusal("lockstep run missing.lk", "missing.lk");
  expect_refusal("lockstep devices cpu", "surplus argument `cpu`");
  expect_refusal("lockstep run examples/xor.lk a=1 b=1 --raw", "without `--out`");
}

TEST_F(BadInput, TooLittleMemory) {
  std::string parameters;
  for (int i = 0; i < 190; ++i) parameters += fmt::format("a{}: out u64[n], ", i);
  write("many.lk", "kernel k(" + parameters + "n: u32) { }");
  expect_no_run("many.lk n=4000000000 --device cpu", "memory");
  expect_no_run("many.lk n=4000000000 --device reference", "memory");
#ifndef LOCKSTEP_SANITIZED
  write("one.lk", "kernel k(a: out u32[500000000]) { }");
  expect_refusal("ulimit -v 1500000; lockstep run one.lk --device cpu --out saved", "memory");
  EXPECT_FALSE(exists("saved"));
#endif
}

TEST_F(BadInput, AFileTooLongForABuffer) {
  output_of("truncate -s 4294967296 long.bin");
  expect_no_run("examples/histogram.lk data=@long.bin", "F010");
}

TEST_F(BadInput, APipeIsRefusedAtItsFirstFault) {
  expect_no_run("examples/xor.lk a=@/dev/zero b=1", "is not UTF-8 text");
  expect_refusal(
      "ulimit -t 30; { seq 400000; yes; } 2>/dev/null | lockstep run examples/xor.lk a=@/dev/stdin b=1",
      "/dev/stdin:400001");
}

TEST_F(BadInput, OutputThatCannotBeWritten) {
  write("k.lk", "kernel k(a: out u32[1000000]) { }");
  write("escape.lk", "kernel k(`../a`: out u32[1]) { }");
  expect_no_run("escape.lk", "cannot be a file's name");
  expect_refusal("lockstep run k.lk --out k.lk", "cannot write to the folder");
  expect_refusal("lockstep run k.lk >/dev/full", "standard output");

  output_of(R"(mkdir old && printf '\223NUMPY kept' >old/a.npy)");
  expect_refusal("ulimit -f 1000; lockstep run k.lk --out old", "cannot write `old/a.npy`");
  EXPECT_EQ(output_of("ls -A old && cat old/a.npy"), "a.npy\n\223NUMPY kept");
}

}  // namespace
}  // namespace lockstep::testing
