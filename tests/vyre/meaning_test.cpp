// What Vyre's interpreter does where the shared cases do not reach. The notation is that of encoder.h.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/lockstep.h>

#include <cmath>
#include <list>
#include <sstream>

#include "encoder.h"
#include "helpers/devices.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

struct Example {
  std::string program;
  std::string inputs;    ///< `NAME=1,2,3` for each.
  std::string expected;  ///< The same for results, or `!` and a part of a trap's text.
};

std::vector<std::pair<std::string, std::string>> assignments(const std::string& text) {
  std::vector<std::pair<std::string, std::string>> all;
  std::istringstream words(text);
  for (std::string word; words >> word;)
    all.emplace_back(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  return all;
}

void expect_example(const Device& device, const Example& example) {
  const std::string file = encode_vyre(example.program);
  const VyreProgram vyre(file_bytes(file));
  const Program& program = vyre.program();
  std::list<LoadedArray> arrays;
  std::vector<Argument> arguments;
  const auto inputs = assignments(example.inputs);
  for (const auto& [name, values] : inputs) {
    const Type type = program.parameters()[program.find_parameter(name).value()].type;
    arguments.push_back(named(name, arrays.emplace_back(parse_array(values, type)).span()));
  }
  const auto run = [&] { return vyre.run(device.load(program), std::span<const Argument>(arguments)); };
  if (example.expected.starts_with('!')) {
    EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(
                         AllOf(HasSubstr("T001"), HasSubstr(example.expected.substr(1)))));
    return;
  }
  const VyreResults results = run();
  for (const auto& [name, values] : assignments(example.expected))
    EXPECT_EQ(results.get<u8>(name), unpack<u8>(parse_array(values, results[name].type).span().bytes))
        << name;
  if (device.name() != "reference") return;
  for (const Finding& finding : check(program, arguments).findings)
    EXPECT_TRUE(finding.is_warning()) << describe(finding);
}

class VyreMeaning : public DeviceTest {
 protected:
  static void expect(const std::vector<Example>& examples) {
    for (const Example& example : examples) {
      SCOPED_TRACE(example.program);
      EXPECT_NO_THROW(expect_example(device(), example));
    }
  }
};
LOCKSTEP_ON_EVERY_DEVICE(VyreMeaning);

// clang-format off
TEST_P(VyreMeaning, Floats) {
  expect({
      {"4 | a:ro:F32:4 o:wo:F32:4 | (Store o gx (Fma (Load a gx) 0.5f 0x80000001p))",
       "a=0x1p-126,-0x1p-126,0x1p-125,1e-40", "o=0,-0.0,0x1p-126,0"},
      {"2 | a:ro:F32:2 lo:wo:F32:2 hi:wo:F32:2 | (Let x (Load a gx)) (Store lo gx (Min x (Negate x))) (Store hi gx (Max x (Negate x)))",
       "a=0,-0.0", "lo=0,-0.0 hi=0,-0.0"},
      {"4 | a:ro:F32:4 o:wo:F32:4 | (Store o gx (Round (Load a gx)))", "a=2.5,-0.25,-0.5,1e-40", "o=3,-0.0,-1,0"},
      {"1 | a:ro:F32:1 o:wo:F32:5 | (Let x (Load a 0)) (Store o 0 (Exp2 (Mul x -130f))) (Store o 1 (Exp (Mul x -90f)))"
       "(Store o 2 (Tanh (Mul x 50f))) (Store o 3 (Sinh (Sub x x))) (Store o 4 (Cosh (Sub x x)))", "a=1", "o=0,0,1,0,1"},
      {"4 | a:ro:F32:4 u:wo:U32:4 i:wo:I32:4 | (Store u gx (U32 (Load a gx))) (Store i gx (I32 (Load a gx)))",
       "a=-3.5,5e9,nan,2.9", "u=0,4294967295,0,2 i=-3,2147483647,0,2"},
      // An F64 keeps its precision until an operator takes it.
      {"2 | a:ro:F64:2 same:wo:F64:2 sum:wo:F64:2 | (Let x (Load a gx)) (Store same gx x) (Assign x (Add x x)) (Store sum gx x)",
       "a=16777217,1e-40", "same=16777217,1e-40 sum=33554432,0"},
      // Past the end, a half is raw zeros.
      {"2 | a:ro:F16:1 o:wo:F32:2 | (Store o gx (F32 (Load a gx)))", "a=1.5", "o=1.5,0"},
      {"2 | a:ro:F16:1 o:wo:F16:2 | (Store o gx (Mul (Load a gx) (Load a 0)))", "a=1.5", "!the BinOp Mul of raw bytes"},
  });
}

TEST_P(VyreMeaning, ErrorsAreTraps) {
  const std::string divide = "2 | a:ro:I32:2 b:ro:I32:2 q:wo:I32:2 r:wo:I32:2 | (Store q gx (Div (Load a gx) (Load b gx)))"
                             "(Store r gx (Mod (Load a gx) (Load b gx)))";
  expect({
      {divide, "a=-7,-2147483648 b=2,1", "q=-3,-2147483648 r=-1,0"},
      {divide, "a=1,1 b=1,0", "!an I32 Div by zero, in statement 2 (Store, at offset"},
      {divide, "a=1,-2147483648 b=1,-1", "!of the lowest value by -1"},
      {"1 | a:ro:I32:1 o:wo:U32:1 | (Store o 0 (Select true 1 (U32 (Mod 1i (Load a 0)))))", "a=0", "!I32 Mod by zero"},
      {"1 | a:ro:U64:1 o:wo:U32:1 | (Store o 0 (U32 (Load a 0)))", "a=4294967296", "!a U64 of 2^32 or more"},
      {"1 | a:ro:I32:1 o:wo:I32:1 | (Store o 0 (Load a (Load a 0)))", "a=-1", "!a negative index"},
      {"1 | a:ro:F32:2 o:wo:F32:1 | (Store o 0 (Load a (Load a 0)))", "a=1.9,7", "o=7"},
      {"1 | a:ro:F32:2 o:wo:F32:1 | (Store o 0 (Load a (Load a 0)))", "a=nan,7", "!a Float index"},
      {"1 | o:wo:U32:1 | (If (And true 1) {} {})", "", "!the BinOp And of Bool and U32"},
      {"1 | a:ro:Bool:1 o:wo:U32:1 | (If (Eq (Load a 0) true) {} {})", "a=1", "!the BinOp Eq of U32 and Bool"},
      {"1 | a:ro:U8:1 o:wo:U8:1 | (Store o 0 (Add (Load a 0) (Load a 0)))", "a=1", "!the BinOp Add of raw bytes"},
      {"1 | a:ro:I64:1 o:wo:U32:1 | (Store o 0 (U32 (Load a 0)))", "a=1", "!more than 4 raw bytes"},
      {"1 | a:rw:U32:1 | (If (Eq (Load a 0) 0) {(Let x (And true 1)) (Store a 0 x)} {}) (Store a 0 9)", "a=1", "a=9"},
      {"1 | a:rw:U32:1 | (Assign a 1)", "a=1", "!an Assign to a buffer"},
      {"1 | a:rw:U32:1 | (Store a 0 (AtomicFetchNand a 1 1))", "a=5", "a=0"},
      {"1 | a:rw:U32:1 | (Let x (AtomicCompareExchangeWeak a 0 1))", "a=5", "!CompareExchangeWeak"},
      {"1 | o:wo:U32:1 | (Trap 77 #220a5c)", "", R"(!`"\x0A\` at the address `77`)"},
      {"1 | o:wo:U32:1 | (Resume again)", "", "!a Resume of `again`"},
      {"1 | o:wo:U32:1 | (If 1 {(IndirectDispatch o 0)} {})", "", "!an IndirectDispatch"},
      // The validator does not look into a Trap or a copy.
      {"1 | o:wo:U32:1 | (If gx {(Trap gone why) (AsyncLoad disk o 0 4 t) (AsyncStore o o (Load disk 0) 4 t)} {}) (Store o 0 1)", "", "o=1"},
      {"1 | o:wo:U32:1 | (Trap gone why)", "", "!uses the undeclared variable `gone`"},
      {"1 | o:wo:U32:1 | (AsyncLoad disk o 0 4 t) (AsyncWait t)", "", "!names the unknown buffer `disk`"},
      {"2 | o:wo:U32:2 | (Loop i 0 2 {(If i {(Barrier)} {})})", "", "!has gone both ways"},
      {"2 | o:wo:U32:2 | (Loop i 0 2 {(If i {(Region r {(Barrier)})} {})}) (Store o gx 1)", "", "o=1,1"},
  });
}

TEST_P(VyreMeaning, NothingShortCircuits) {
  expect({
      {"3 | c:rw:U32:3 | (Let x (And 0 (AtomicAdd c 0 1))) (Let y (Or 1 (AtomicAdd c 1 2))) (Let z (Select true 0 (AtomicAdd c 2 3)))",
       "c=0,0,0", "c=3,6,9"},
      {"2 | c:rw:U32:1 o:wo:U32:2 | (If gx {(Return)} {}) (Store o (Load c 0) (Add (Load c 0) (Add (AtomicAdd c 0 10) (Load c 0))))", "c=1", "o=0,13"},
      {"1 | c:rw:U32:1 | (Let x (AtomicCompareExchange c 0 (Add (AtomicAdd c 0 1) 3) (AtomicAdd c 0 2)))", "c=4", "c=5"},
      {"1 | o:wo:U32:1 | (Let n 3) (Let s 0) (Loop i 0 n {(Assign n 9) (Assign s (Add s 1))}) (Store o 0 s)", "", "o=3"},
  });
}

TEST_P(VyreMeaning, KindsAreThoseOfTheRun) {
  expect({
      // The validator takes a Mod of I32 for a U32, and only the I32 widens with its sign.
      {"2 | o:wo:U64:2 | (Let x 0xFFFFFFFF) (If gx {(Assign x (Mod -1i 5i))} {}) (Store o gx (U64 x))", "", "o=0xFFFFFFFF,0xFFFFFFFFFFFFFFFF"},
      {"1 | o:wo:F32:3 | (Let x 0xFFFFFFFF) (Let y 0xFFFFFFFF) (Loop i 0 3 {(Store o i (F32 y)) (Assign y x) (Assign x (BitOr -1i 0i))})",
       "", "o=4294967296,4294967296,-1"},
      {"2 | b:ro:Bool:2 o:wo:Bool:2 | (Let f true) (If gx {(Assign f (Load b gx))} {}) (Assign f f) (Store o gx f)", "b=0,7", "o=1,7"},
      {"2 | o:wo:U32:2 | (Store o gx (Add 1 (Select gx (BitAnd 1i 1i) 1)))", "", "!the BinOp Add of U32 and I32"},
      {"1 | o:wo:I32:1 | (Store o 0 (Shr (BitOr -8i 0i) (BitOr 33i 0i)))", "", "o=-4"},
      {"1 | a:ro:I64:1 o:wo:U32:3 | (Store o 0 (Bool (Load a 0))) (Store o 1 (Lt (I64 -1i) (I64 1i))) (Store o 2 (U32 (Add (U8 200) (U8 456))))",
       "a=0", "o=1,0,400"},
      {"1 | o:wo:U64:1 f:wo:F32:1 | (Store o 0 (U64 (Add 0xFFFFFFFF 2))) (Store f 0 (F32 (Div 7 2)))", "", "o=1 f=3"},
  });
}

TEST_P(VyreMeaning, Elements) {
  expect({
      {"4 | a:ro:I4:3 o:wo:NF4:5 n:wo:U32:1 b:wo:I4:4 | (Store b gx (Load a gx)) (If (Eq gx 0) {(Store n 0 (Add (BufLen a) (Mul 10 (BufLen o))))} {})",
       "a=0x21,0x43", "b=0x21,0x43 n=64 o=0,0,0"},
      {"2 | a:ro:Quantized:2:shape=1102080100 o:wo:Quantized:2:shape=1102080100 | (Store o gx (Load a gx))", "a=-2,300", "o=-2,300"},
      {"2 | a:ro:Handle:2:shape=07 o:wo:Handle:2:shape=07 | (Store o gx (Load a gx))", "a=5,0xFFFFFFFF", "o=5,0xFFFFFFFF"},
      {"1 | a:rw:Array:2:shape=03 o:wo:U32:1 | (If (Eq gx 0) {(Store a 0 (Load a 1)) (Store o 0 (BufLen a))} {})", "a=1,2,3,4,5,6,7", "a=1,2,3,4,5,6,7 o=2"},
      // A vector that is not wholly inside is out of bounds.
      {"2 | a:ro:Vec4U32:1 o:rw:Vec4U32:2 | (Let v (Vec4U32 9)) (Assign v (Select true (Load a gx) v)) (Store o gx v) (Store o (Add gx 2) v)",
       "a=1,2,3,4,5,6,7 o=9,9,9,9,9,9,9,9,9,9", "o=1,2,3,4,0,0,0,0,9,9"},
      {"1 | a:ro:Bytes:5 o:wo:Bytes:7 | (If (Eq gx 0) {(Store o 1 (Load a 2))} {})", "a=1,2,3,4,5", "o=0,3,4,5,0,0,0"},
      {"4 | a:ro:Bytes:6 o:wo:U32:4 | (Store o gx (Select (Load a gx) 1 2))", "a=0,0,0,0,0,0", "o=1,1,2,2"},
  });
}

TEST_P(VyreMeaning, OutputRanges) {
  expect({
      {"4 | o:wo:U32:6:range=4..12 | (Store o gx (Add gx (BufLen o)))", "", "o=7,8"},
      {"2 | o:wo:U32:4:range=0..4 | (Store o gx 5) (Barrier) (If (Eq gx 0) {(Let x (Load o 1)) (Store o 0 (Add x 1))} {(Return)})", "", "o=6"},
      {"2 | o:rw:U32:6:live:range=3..6 | (Let x (AtomicAdd o (BitAnd gx 1) 0x01000100))", "", "o=3,0,3"},
      {"2,2 | o:wo:F16:3:range=1..6 | (If (Eq gy 0) {(Store o gx (F16 (Select gx 0x1p-24f -2f)))} {})", "", "o=0xC0,1,0,0,0"},
      {"2 | a:rw:U32:3:range=4..8 | (Store a gx (Add (Load a gx) 1))", "a=1,2,3,4", "a=3"},
      {"1 | o:wo:U32:0:range=0..0 p:wo:U32:1 | (Store o 0 1) (Store p 0 (Add 1 (BufLen o)))", "", "o= p=1"},
  });
}

TEST_P(VyreMeaning, Phases) {
  expect({
      {"2 | o:wo:U32:4 | (If (BitAnd gx 1) {(Return)} {}) (Let x 5) (If (Eq gx 2) {(Return)} {}) (Store o gx x) (GridSync) (Store o gx (Add (Load o gx) 1))",
       "", "o=6,1,1,1"},
      {"2,2 | t:wg:U32:7 o:wo:U32:4 | (Let i (Add lx (Mul 2 ly))) (Store t (Add i 3) 9) (Block {(Region r {(GridSync) (Let j (Add lx (Mul 2 ly)))"
       "(Store o j (Add 1 (Load t (Add j 3))))})})", "", "o=1,1,1,1"},
      {"2 | o:wo:U32:2 | (Let x 1) (GridSync) (Store o gx x)", "", "!a use of `x` from before a GridSync"},
      {"2 | o:wo:U32:4 | (Let x 1) (Loop i 0 2 {(If (Eq wx 1) {(GridSync) (Assign x (Add x 1))} {})}) (Store o gx x)", "", "o=1,1,3,3"},
      // The third workgroup's bound wraps round, after it has returned.
      {"2 | o:wo:U32:6 | (If (Gt wx 1) {(Return)} {}) (Loop i 0 (Sub 1 wx) {(Barrier) (Store o gx 1)}) (GridSync) (Store o gx (Add 10 (Load o gx)))",
       "", "o=11,11,10,10,10,10"},
      // Those that have returned still come to the barriers, whose number a variable gives.
      {"4 | t:wg:U32:4 o:wo:U32:4 | (If (Eq lx 3) {(Return)} {}) (Let n 1) (Assign n (Add n 1)) (Let s gx) (Loop i 0 n {(Store t lx s) (Barrier)"
       "(Assign s (Add s (Load t (Add lx 1)))) (Barrier)}) (Store o gx s) (GridSync) (Store o gx (Add 10 (Load o gx)))", "", "o=14,15,12,10"},
      {"2 | o:wo:U32:4 | (Loop i 0 0xFFFFFFFF {(Loop j 0 9 {(If (Eq (Add i j) (Add gx 9)) {(Store o gx i) (Return)} {})}) (Barrier)})"
       "(Store o gx 99) (GridSync) (Store o gx (Add 10 (Load o gx)))", "", "o=11,12,13,14"},
  });
}

// Vyre takes a variable for uniform until the text gives it a varying value, even in a branch that varies.
TEST_P(VyreMeaning, BarriersThatOnlyVyreTakesForUniform) {
  const std::string flagged = "2 | a:ro:U32:4 o:wo:U32:4 t:wg:U32:2 | (Let n 1) (If (Load a gx) {(Assign n 2)} {})";
  const std::string swap = "(Store t lx (Add gx 1)) (Barrier) (Store o gx (Add (Load o gx) (Load t (BitXor lx 1)))) (Barrier)";
  expect({
      {flagged + "(If (Eq n 2) {" + swap + "} {})", "a=1,5,0,0", "o=2,1,0,0"},
      {flagged + "(If (Eq n 2) {" + swap + "} {})", "a=1,0,0,0", "!an If around a Barrier"},
      {flagged + "(Loop i 0 n {" + swap + "})", "a=1,5,0,0", "o=4,2,4,3"},
      {flagged + "(Loop i 0 n {" + swap + "})", "a=1,0,0,0", "!bounds differ"},
      // A loop until nothing changes, in a phase that the first invocation has left.
      {"2 | c:rw:U32:1 o:wo:U32:2 | (If (Eq lx 0) {(Return)} {}) (Let more true) (Loop i 0 9 {(If more {(Region r {(Barrier)"
       "(Assign more (Lt (AtomicAdd c 0 1) 3))})} {})}) (GridSync) (Store o gx (Load c 0))", "c=0", "o=4,4"},
  });
}

TEST_P(VyreMeaning, SubgroupsHaveNoMask) {
  expect({
      {"2 | o:wo:U32:2 | (Let x 1) (If lx {(Return)} {}) (Assign x 5) (Loop i 0 x {(Store o i (ReduceAdd x))})", "", "o=6,6"},
      // From lane 0 upwards, each 1 is lost; in a tree they would add up.
      {"4 | a:ro:F32:4 o:wo:F32:4 | (Let x (Load a gx)) (Store o gx (Select (Lt gx 2) (Select gx (ReduceMul x) (ReduceAdd x))"
       "(Select (Eq gx 2) (ReduceMin x) (ReduceMax x))))", "a=16777216,1,1,1", "o=16777216,16777216,1,16777216"},
      {"3 | a:ro:F32:3 o:wo:F32:3 | (Store o gx (ReduceAdd (Load a gx)))", "a=0x1.8p-126,-0x1p-126,0x1p-126", "o=0x1p-126,0x1p-126,0x1p-126"},
      {"3 | o:wo:U32:3 | (Store o gx (Add (ReduceMul (Add gx 2)) (SubgroupShuffle 100 (Add gx 2))))", "", "o=124,24,24"},
      {"4 | a:ro:U32:8 o:wo:U32:8 | (Let x (Load a gx)) (If (Eq lx 0) {(Store o gx (ReduceAdd x))} {(Store o gx (SubgroupShuffle x 0))})",
       "a=1,2,3,4,5,6,7,8", "o=10,1,1,1,26,5,5,5"},
      {"4 | o:wo:U32:4 | (Let x (Add gx 1)) (If (Gt gx 1) {(Return)} {}) (Let y (ReduceAdd x)) (Store o gx (Add y (SubgroupBallot true)))", "", "o=25,25,0,0"},
      {"4 | o:wo:U32:4 | (Let s 0) (Loop i 0 gx {(Assign s (Add s (ReduceMax lx))) (If (Eq i 1) {(Store o gx 50) (Return)} {})}) (Store o gx s)", "", "o=0,3,50,50"},
      {"4 | o:wo:U32:4 | (If (Lt gx 4) {(Let x gx) (Store o gx (ReduceAdd x))} {})", "", "o=6,6,6,6"},
      {"4 | o:wo:U32:4 | (If (Lt gx 3) {(Let x gx) (Store o gx (ReduceAdd x))} {})", "", "!`x`, which some lane does not have"},
      {"4 | o:wo:U32:4 | (If (Gt gx 9) {(Store o gx (ReduceAdd 1i))} {(Store o gx 1)})", "", "o=1,1,1,1"},
      {"4 | o:wo:U32:4 | (Store o gx (SubgroupShuffle 1i 0))", "", "!a SubgroupShuffle of I32"},
  });
}

TEST_P(VyreMeaning, Copies) {
  const auto once = [](const char* buffers, const char* body) { return fmt::format("1 | {} | (If (Eq gx 0) {{{}}} {{}})", buffers, body); };
  expect({
      {once("a:rw:U32:2 o:wo:U32:2", "(AsyncLoad a o 0 8 t) (Store a 0 9) (AsyncWait t)"), "a=1,2", "a=9,2 o=1,2"},
      {once("a:rw:U8:5", "(AsyncStore a a 1 3 t) (AsyncWait t)"), "a=1,2,3,4,5", "a=1,1,2,3,5"},
      {once("a:ro:F32:1 h:wo:F16:2 b:wo:BF16:2 d:wo:F64:1", "(AsyncLoad a h 0 4 t) (AsyncLoad a b 0 4 u) (AsyncWait u) (AsyncWait t)"
            "(AsyncStore a d 4 9 t) (AsyncWait t)"), "a=-2", "h=0,-2 b=0,-2 d=-2"},
      {once("a:ro:I8:1 b:ro:I32:1 o:wo:I32:1", "(AsyncStore a b 1 2 t) (AsyncWait t) (Store o 0 (Load b 0))"), "a=-2 b=-1", "o=-16711937"},
      {once("a:ro:U32:1 b:ro:U32:1 o:wo:U32:1", "(If (Load a 0) {(AsyncLoad a o 0 4 t)} {(AsyncLoad b o 0 4 t)}) (AsyncWait t)"), "a=0 b=6", "o=6"},
      {once("a:rw:U32:1", "(AsyncWait t)"), "a=1", "!a wait for `t`"},
      {once("a:ro:U32:1 o:wo:U32:1", "(AsyncLoad a o 0 4 t) (AsyncLoad a o 0 4 t)"), "a=1", "!a second start"},
      {once("a:ro:U32:1 o:wo:U32:1", "(AsyncLoad a o 0 4 t) (Return)"), "a=1", "!still pending"},
  });
}

TEST_P(VyreMeaning, NamesAreText) {
  expect({
      {"2 | if:ro:F32:2 gid:ro:U32:2 inf:wo:F32:2 flush:wo:U32:2 #600a:wo:U32:1 | (Let gid (Load gid gx)) (Let v1 gid) (Let lane lane) (Let # 1)"
       "(Region #0a7d {(Let var (Add v1 lane)) (Store flush gx (Add var #0300000000))}) (Store inf gx (Mul (Load if gx) 0x7F800000p))",
       "if=1,-1 gid=5,7", "inf=inf,-inf flush=6,9"},
  });
}
// clang-format on

Extent grid_of(const std::string& program, u32 length) {
  const VyreProgram vyre(file_bytes(encode_vyre(program)));
  return opened_device("reference").load(vyre.program()).shape(std::vector<u8>(length)).groups;
}

TEST(VyreGrid, FollowsResultsUnlessWidened) {
  EXPECT_EQ(grid_of("4 | a:ro:U8:0 o:wo:U32:5 | (Return)", 99), (Extent{2, 1, 1}));
  EXPECT_EQ(grid_of("4 | a:ro:U8:0 o:wo:U32:9:range=0..4 | (Return)", 1), (Extent{3, 1, 1}));
  EXPECT_EQ(grid_of("4 | a:ro:U8:0 | (Return)", 99), (Extent{25, 1, 1}));
  EXPECT_EQ(grid_of("4 | a:ro:U8:0 o:wo:U32:5 t:wg:U32:999 | (Return)", 99), (Extent{25, 1, 1}));
  EXPECT_EQ(grid_of("4 | a:ro:U8:0 o:rw:U32:5:live | (Let x (AtomicAdd o 0 1))", 99), (Extent{25, 1, 1}));
  EXPECT_EQ(grid_of("4 | pg_nodes:ro:U8:40 o:wo:U32:5 | (Return)", 99), (Extent{10, 1, 1}));
  EXPECT_EQ(grid_of("4 | o:wo:U32:5 pg_nodes:ro:U8:40 | (Return)", 99), (Extent{2, 1, 1}));
  EXPECT_EQ(grid_of("1 | a:rw:I4:0 | (Return)", 3), (Extent{6, 1, 1}));
  EXPECT_EQ(grid_of("1,1,4 | a:rw:U8:0 | (Return)", 9), (Extent{1, 1, 3}));
  EXPECT_EQ(grid_of("2,2,2 | a:ro:U8:0 o:wo:U32:217 | (Return)", 0), (Extent{4, 4, 4}));
}

TEST(VyreGrid, SpreadsByRootsOfAnyLength) {
  for (const u32 axes : {2, 3}) {
    const VyreProgram vyre(
        file_bytes(encode_vyre(axes == 2 ? "2,1,2 | a:rw:U8:0 | (Return)" : "2,2,2 | a:rw:U8:0 | (Return)")));
    for (const Program& program : {vyre.program(), parse(print(vyre.program()))}) {
      const Kernel kernel = opened_device("reference").load(program);
      const u64 size = 1 << axes;
      const std::byte never_read{};
      for (u32 root = 1; std::pow(root, axes) * size < 0x1p32 - 1; root += 1 + root / 200) {
        for (const u32 more : {0, 1}) {
          const u64 length = static_cast<u64>(std::pow(root, axes)) * size + more;
          const Extent groups = kernel.shape(HostSpan(Type::U8, std::span(&never_read, length))).groups;
          ASSERT_EQ(groups, (Extent{root + more, axes == 3 ? root + more : 1, root + more})) << length;
        }
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::testing
