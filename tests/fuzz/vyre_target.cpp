// A Vyre file is refused by the importer, or it becomes a valid kernel.
//
// An input that is no file is a list of statements, and gets a file around it: an insertion into a whole
// file would only break the length of its record.
#include <lockstep/text.h>
#include <lockstep/vyre.h>

#include "fuzz/targets.h"
#include "support/digest.h"
#include "vyre/encoder.h"

namespace lockstep::fuzz {
namespace {

// Short names are easy to hit.
constexpr std::string_view buffers =
    "a:ro:U32:4 b:rw:Bytes:9 c:rw:U32:0 d:rw:F64:2 e:ro:I64:4 f:rw:F32:4:range=1..9:live g:rw:Bool:4 "
    "h:ro:F16:4 i:rw:I32:4 j:rw:U64:2 k:wg:U8:8 l:wg:U32:8 m:wo:Vec4U32:2 n:wo:U32:8:range=4..12";

constexpr std::array bodies = {
    "(Let x (F32 (Load h gx))) (If (Gt x 1f) {(Return)} {(Assign x (ReduceAdd x))})"
    "(Loop y 0 3 {(Store l lx (AtomicMax c 0 y)) (If (Eq y 2) {(Return)} {}) (Barrier)})"
    "(Store f gx (Fma x x (Sqrt x))) (GridSync) (Store c 0 (Load l 1))",
    "(Let x (Mod (I32 (I8 (Load e gx))) 3i))"
    "(Loop y lx 3 {(Assign x (Select (Load b y) (SubgroupShuffle x y) (Unpack4Low (Negate y))))})"
    "(AsyncLoad b k 1 5 t) (Store b gx x) (AsyncWait t) (Store m 0 (Vec4U32 x)) (Trap (Load e x) why)",
    "(Let x wx) (Let y true) (Loop z 0 (BufLen a) {(If (And y (Lt z x)) {(Barrier)} {}) (Assign y (Load g "
    "z))})"
    "(Region r {(Let z (AtomicCompareExchange c lane 1 (SubgroupBallot y))) (Store n gy (RotateLeft z 3))})",
    "(Let x (Load d 0)) (Assign x (Min x (Load d lx))) (Store d 1 x) (Store j 0 (MulHigh (Load j 0) (U64 "
    "-1i)))"
    "(Block {(AllGather a c 0) (GridSync) (AsyncStore l i (Load a 0) 8 u)}) (AsyncWait u) (Resume u)",
};

Seeds vyre_seeds() {
  Seeds seeds = files_in("../shared/vyre/cases", ".vir");
  for (const char* body : bodies) {
    seeds.push_back(testing::encode_statements(body));
    seeds.push_back(testing::encode_vyre("4,2 | q:ro:Quantized:2:shape=1102080100:predicate=090103000000 " +
                                         std::string(buffers) + " | " + body));
  }
  const std::string small = testing::encode_vyre("1 | o:wo:U32:1 | (Store o 0 1)", 4);
  seeds.push_back("vyre_ir v0.1\nwire_bytes " + std::to_string(small.size()) + "\n" +
                  to_hex(testing::file_bytes(small)));
  return seeds;
}

bool check_vyre(std::string_view input) {
  std::string file(input);
  if (input.starts_with("VYRE")) {
    unless_refused([&] { return import_vyre(testing::file_bytes(file)); });
    file = testing::with_digest(file);
  } else if (!input.starts_with("vyre")) {
    file =
        testing::encode_vyre("4,2 | " + std::string(buffers) + " | #06" + to_hex(testing::file_bytes(input)));
  }
  const std::optional<std::string> source =
      unless_refused([&] { return import_vyre(testing::file_bytes(file)); });
  if (source) validate(parse(*source));
  return source.has_value();
}

}  // namespace

const Target vyre_target{"vyre", vyre_seeds, check_vyre};

}  // namespace lockstep::fuzz
