#include "encoder.h"

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>
#include <vector>

#include "support/digest.h"

namespace lockstep::testing {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find(separator, at), text.size());
    if (end > at) parts.emplace_back(text.substr(at, end - at));
    at = end + 1;
  }
  return parts;
}

template <class T>
std::string fixed(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string byte(u64 value) { return fixed(static_cast<u8>(value)); }
std::string word(u64 value) { return fixed(static_cast<u32>(value)); }
std::string str(const std::string& text) { return word(text.size()) + text; }
std::string leb(u64 value) { return value < 0x80 ? byte(value) : byte(value | 0x80) + leb(value >> 7); }
std::string sized(const std::string& bytes) { return leb(bytes.size()) + bytes; }
u64 number(const std::string& text) { return std::stoull(text, nullptr, 0); }

std::string from_hex(const std::string& digits) {
  std::string bytes;
  const auto value = [](char digit) { return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10; };
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(value(digits[i]) << 4 | value(digits[i + 1]));
  return bytes;
}

u64 type_tag(const std::string& name) {
  static const std::vector<std::string> names = split(
      "U32 I32 U64 Vec2U32 Vec4U32 Bool Bytes Array F16 BF16 F32 F64 Tensor U8 U16 I8 I16 I64 Handle Vec "
      "TensorShaped SparseCsr SparseCoo SparseBsr F8E4M3 F8E5M2 I4 FP4 NF4 DeviceMesh Quantized",
      ' ');
  return name == "Opaque" ? 0x80 : std::ranges::find(names, name) - names.begin() + 1;
}

/// The first bytes of a construct, and a letter for each field: string, expression, list, byte, word, quad.
struct Form {
  std::string start;
  std::string fields;
};

std::map<std::string, Form, std::less<>> make_forms() {
  std::map<std::string, Form, std::less<>> forms;
  const auto tagged = [&](const char* list) {
    for (const std::string& entry : split(list, ' ')) {
      const std::vector<std::string> parts = split(entry, ':');
      forms[parts[1]] = {byte(number(parts[0])), parts.size() > 2 ? parts[2] : ""};
    }
  };
  const auto numbered = [&](u8 tag, const std::string& stem, const char* names, const char* fields) {
    u32 code = 0;
    for (const std::string& name : split(names, ' ')) forms[stem + name] = {byte(tag) + byte(++code), fields};
  };
  tagged(
      "0:Let:se 1:Assign:se 2:Store:see 3:If:ell 4:Loop:seel 5:Return 6:Block:l 8:IndirectDispatch:sq "
      "9:AsyncLoad:ssees 10:AsyncWait:s 11:Region:s0l 12:AsyncStore:ssees 13:Trap:es 14:Resume:s "
      "15:AllReduce:sbw 16:AllGather:ssw 17:ReduceScatter:ssbw 18:Broadcast:sww 128:Opaque:ss "
      "4:Load:se 5:BufLen:s 11:Call:sl 12:Select:eee 16:Fma:eee 18:SubgroupShuffle:ee 19:SubgroupBallot:e "
      "22:BufferRef:s");
  numbered(9, "",
           "Add Sub Mul Div Mod BitAnd BitOr BitXor Shl Shr Eq Ne Lt Gt Le Ge And Or AbsDiff Min Max "
           "SaturatingAdd "
           "SaturatingSub SaturatingMul Shuffle Ballot WaveReduce WaveBroadcast RotateLeft RotateRight "
           "WrappingAdd "
           "WrappingSub MulHigh",
           "ee");
  numbered(
      10, "",
      "Negate BitNot LogicalNot Popcount Clz Ctz ReverseBits Cos Sin Abs Sqrt Floor Ceil Round Trunc Sign "
      "IsNan "
      "IsInf IsFinite Exp Log Log2 Exp2 Tan Acos Asin Atan Tanh Sinh Cosh InverseSqrt Unpack4Low Unpack4High "
      "Unpack8Low Unpack8High Reciprocal",
      "e");
  numbered(13, "", "U32 I32 U64 Vec2U32 Vec4U32 Bool Bytes Array F16 BF16 F32 F64 Tensor U8 U16 I8 I16 I64",
           "e");
  numbered(14, "Atomic",
           "Add Or And Xor Min Max Exchange CompareExchange CompareExchangeWeak FetchNand LruUpdate",
           "0se0e");
  forms["AtomicCompareExchange"].fields = "0se1ee";
  numbered(17, "Reduce", "Add Mul Min Max And Or Xor", "e");
  forms["Barrier"] = {byte(7) + byte(4), ""};
  forms["GridSync"] = {byte(7) + byte(5), ""};
  return forms;
}

class BodyEncoder {
 public:
  explicit BodyEncoder(std::string_view text) : text_(text) {}

  /// Up to a `}` or the end.
  std::vector<std::string> items() {
    std::vector<std::string> all;
    for (std::string first = token(); !first.empty() && first != "}"; first = token()) {
      if (first[0] != '*') all.push_back(item(first));
      if (first[0] == '*') all.resize(all.size() + number(first.substr(1)) - 1, std::string(all.back()));
    }
    return all;
  }

  static std::string list(const std::vector<std::string>& items) {
    std::string bytes = word(items.size());
    for (const std::string& item : items) bytes += item;
    return bytes;
  }

 private:
  std::string token() {
    const std::size_t begin = std::min(text_.find_first_not_of(" \n", at_), text_.size());
    at_ = std::min(std::max(text_.find_first_of(" \n(){}", begin), begin + 1), text_.size());
    return std::string(text_.substr(begin, at_ - begin));
  }

  static std::string leaf(const std::string& text) {
    const std::size_t id = std::string_view("gwl").find(text[0]);
    if (text[0] == '#') return from_hex(text.substr(1));
    if (text == "true" || text == "false") return byte(2) + byte(text == "true" ? 1 : 0);
    if (text == "lane" || text == "lanes") return byte(text == "lane" ? 20 : 21);
    if (text.size() == 2 && id != std::string_view::npos && text[1] >= 'x')
      return byte(6 + id) + byte(text[1] - 'x');
    if (text[0] != '-' && (text[0] < '0' || text[0] > '9')) return byte(3) + str(text);
    if (text.back() == 'i') return byte(1) + word(std::stoll(text, nullptr, 0));
    if (text.back() == 'p') return byte(15) + word(number(text));
    if (text.back() == 'f') return byte(15) + fixed(std::stof(text));
    return byte(0) + word(number(text));
  }

  std::string item(const std::string& first) {
    static const std::map<std::string, Form, std::less<>> forms = make_forms();
    if (first != "(") return leaf(first);
    const Form& form = forms.at(token());
    std::string bytes = form.start;
    for (const char field : form.fields) {
      const std::string next = field <= '1' ? "" : token();
      if (field <= '1') bytes += byte(field - '0');
      if (field == 's') bytes += str(next[0] == '#' ? from_hex(next.substr(1)) : next);
      if (field == 'e') bytes += item(next);
      if (field == 'l') bytes += list(items());
      if (field == 'b') bytes += byte(number(next));
      if (field == 'w') bytes += word(number(next));
      if (field == 'q') bytes += fixed(number(next));
    }
    if (token() != ")") throw std::logic_error("no `)` after " + std::string(text_.substr(0, at_)));
    return bytes;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

struct EncodedBuffer {
  std::string entry;
  std::string region;
  bool is_in_output_set;
};

EncodedBuffer encode_buffer(const std::string& text, u32 index, u16 version) {
  const std::vector<std::string> parts = split(text, ':');
  std::map<std::string, std::string> options = {
      {"binding", std::to_string(index)}, {"linearity", "3"}, {"predicate", "00"}};
  for (std::size_t i = 4; i < parts.size(); ++i)
    options[split(parts[i], '=').front()] = split(parts[i], '=').back();
  const u64 access = std::string_view("ro rw un wg wo").find(parts[1]) / 3;
  const u64 count = number(parts[3]);
  const std::string hints = from_hex("000000000001");
  const auto flag = [&](const char* name) { return byte(options.contains(name) ? 1 : 0); };

  std::string entry = str(parts[0][0] == '#' ? from_hex(parts[0].substr(1)) : parts[0]) +
                      word(number(options["binding"])) + word(count) + flag("output") + flag("live") +
                      flag("range");
  for (const std::string& bound : split(options["range"], '.')) entry += leb(number(bound));
  entry += hints;
  if (version >= 6)
    entry += byte(number(options["linearity"])) + byte(options.contains("no_bytes") ? 0 : 1) +
             from_hex(options["predicate"]);
  return {entry,
          leb(index) + byte(0) + byte(access) + byte(type_tag(parts[2])) + byte(0) +
              sized(leb(count) + from_hex(options["shape"])) + sized(hints),
          access == 1 || access == 4};
}

std::string record(const std::string& name, const std::string& payload) {
  return sized(name) + sized(payload) + leb(0);
}

}  // namespace

std::string encode_vyre(std::string_view notation, u16 version) {
  const std::size_t first_bar = notation.find('|');
  const std::size_t second_bar = notation.find('|', first_bar + 1);
  std::vector<std::string> size = split(notation.substr(0, first_bar), ',');
  size.resize(3, "1");
  const std::vector<std::string> buffers =
      split(notation.substr(first_bar + 1, second_bar - first_bar - 1), ' ');

  std::string metadata = "VYRE-META" + byte(0);
  for (const std::string& axis : size) metadata += word(number(axis));
  metadata += byte(0) + leb(buffers.size());
  std::string regions = leb(buffers.size());
  std::string outputs;
  u32 output_count = 0;
  for (u32 i = 0; i < buffers.size(); ++i) {
    const EncodedBuffer buffer = encode_buffer(buffers[i], i, version);
    metadata += buffer.entry;
    regions += buffer.region;
    if (buffer.is_in_output_set) outputs += leb(i);
    if (buffer.is_in_output_set) ++output_count;
  }

  std::vector<std::string> top = BodyEncoder(notation.substr(second_bar + 1)).items();
  if (!std::ranges::all_of(top, [](const std::string& node) { return node[0] == 11; }))
    top = {byte(11) + str("vyre.program.root") + byte(0) + BodyEncoder::list(top)};
  std::string file = "VYRE" + fixed(version) + fixed(u16{4}) + std::string(32, '\0') + leb(1 + top.size()) +
                     record("vyre.program.metadata", metadata);
  for (const std::string& node : top) file += record("vyre.node.region", node);
  return with_digest(file + regions + leb(output_count) + outputs);
}

std::string encode_statements(std::string_view notation) {
  return BodyEncoder::list(BodyEncoder(notation).items());
}

std::string with_digest(std::string file) {
  if (file.size() < 40) return file;
  const Digest digest = plain_digest_of(file_bytes(file).subspan(40));
  return std::move(file.replace(8, 32, fixed(digest)));
}

}  // namespace lockstep::testing
