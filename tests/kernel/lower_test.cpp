// Every operation on every type gives what C++ gives, as traced and under each lowering.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "sim/rig.hpp"

namespace lanesort::test {
namespace {

using ir::Id;
using ir::Op;
using ir::Type;
using Bits = std::uint64_t;

constexpr Type integers[] = {Type::i8, Type::u8, Type::i16, Type::u16, Type::i32, Type::u32, Type::i64, Type::u64};

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
Bits with_type(Type type, Visit visit) {
  // clang-format off
  switch (type) {
    case Type::boolean: return visit(false);
    case Type::i8: return visit(std::int8_t{});
    case Type::u8: return visit(std::uint8_t{});
    case Type::i16: return visit(std::int16_t{});
    case Type::u16: return visit(std::uint16_t{});
    case Type::i32: return visit(std::int32_t{});
    case Type::u32: return visit(std::uint32_t{});
    case Type::i64: return visit(std::int64_t{});
    case Type::u64: return visit(std::uint64_t{});
    case Type::f32: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

template <class T>
T from_bits(Bits bits) {
  return std::bit_cast<T>(static_cast<ir::BitsOf<T>>(bits));
}

template <class T>
Bits to_bits(T value) {
  return std::bit_cast<ir::BitsOf<T>>(value);
}

/// All four combinations of what a device may lack. Each has doubles.
std::vector<sim::Options> devices() {
  std::vector<sim::Options> all(4, sim::profile("nvidia"));
  for (int i = 0; i < 4; ++i) {
    all[i].facts.narrow_integers = (i & 1) == 0;
    all[i].facts.wide_integers = (i & 2) == 0;
    all[i].facts.name = "lowering " + std::to_string(i);
    all[i].seed = i;
  }
  return all;
}

/// Edges, ties in rounding, and seeded numbers of every length.
std::vector<Bits> samples(Type type) {
  if (type == Type::boolean) return {0, 1};
  std::vector<Bits> values{0,
                           1,
                           2,
                           3,
                           31,
                           32,
                           33,
                           63,
                           0x1000001,
                           0x100000100000000,
                           0x100000100000001,
                           0x100000300000000,
                           0x20000000000001,
                           0x8000008000000001};
  for (const int bit : {7, 15, 31, 32, 63}) values.insert(values.end(), {Bits{1} << bit, (Bits{1} << bit) - 1});
  std::mt19937_64 random(1);
  for (int dropped = 0; dropped < 64; dropped += 6) values.push_back(random() >> dropped);
  for (std::size_t i = 0, count = values.size(); i < count; ++i) {
    if (values[i] != 0) values.push_back(0 - values[i]);
  }
  for (Bits& value : values) {
    if (type == Type::f32) value = to_bits(static_cast<float>(static_cast<std::int64_t>(value)) * 0.75F);
    if (type == Type::f64) value = to_bits(static_cast<double>(static_cast<std::int64_t>(value)) * 0.75);
    value &= ~Bits{0} >> (64 - ir::bit_width(type));
  }
  if (type == Type::f32) values.insert(values.end(), {to_bits(-0.F), to_bits(0x1.fffffep63F), to_bits(-0x1p63F), 1});
  if (type == Type::f64) values.insert(values.end(), {to_bits(-0.), to_bits(0x1.8p63), to_bits(-0x1p63), 1});
  return values;
}

struct Case {
  Bits a, b, expected;
};

/// Booleans are kept in memory as bytes.
Type stored(Type type) { return type == Type::boolean ? Type::u8 : type; }

std::vector<std::uint8_t> pack(Type type, const std::vector<Case>& cases, Bits Case::*field) {
  const std::size_t size = ir::bit_width(stored(type)) / 8;
  std::vector<std::uint8_t> bytes(cases.size() * size);
  for (std::size_t i = 0; i < cases.size(); ++i) std::memcpy(&bytes[i * size], &(cases[i].*field), size);
  return bytes;
}

/// Checks `compute(a, b)` on each case.
void expect_cases(Type a, Type b, Type result, std::vector<Case> cases, const std::function<Id(Id, Id)>& compute) {
  ASSERT_FALSE(cases.empty());
  while (cases.size() % 32 != 0) cases.push_back(cases.front());
  const std::vector<std::uint8_t> expected = pack(result, cases, &Case::expected);
  for (const sim::Options& device : devices()) {
    Rig rig(device);
    const Buffer out = rig.fresh(expected.size());
    const std::vector buffers{rig.upload(pack(a, cases, &Case::a)), rig.upload(pack(b, cases, &Case::b)), out};
    rig.run(cases.size() / 32, 32, buffers, [&](ir::Tracer& t, const Group& g) {
      const auto place = [&](std::uint32_t buffer, Type type) {
        return ir::Place{t.declare_buffer(buffer, stored(type)), (g.id() * 32).id(), g.thread().id()};
      };
      const auto load = [&](std::uint32_t buffer, Type type) {
        return ir::operation(Op::cast, type, place(buffer, type).access(Op::load, stored(type)));
      };
      const Id value = compute(load(0, a), load(1, b));
      place(2, result).access(Op::store, Type::none, ir::operation(Op::cast, stored(result), value));
    });
    const std::vector<std::uint8_t> found = rig.download<std::uint8_t>(out);
    const std::size_t same = std::ranges::mismatch(found, expected).in1 - found.begin();
    const Case& first = cases[same * cases.size() / found.size() % cases.size()];
    ASSERT_EQ(same, found.size()) << device.facts.name << ", type " << int(a) << " to " << int(result) << std::hex
                                  << ", on " << first.a << " and " << first.b;
  }
}

/// What C++ gives, or nothing where the operation is undefined or is not one of `T`'s.
template <class T>
std::optional<Bits> reference(Op op, T a, T b, Bits count) {
  if (op == Op::equal) return a == b;
  if (op == Op::not_equal) return a != b;
  if (op == Op::less) return a < b;
  if (op == Op::less_equal) return a <= b;
  if constexpr (std::is_floating_point_v<T>) {
    if (op == Op::add) return to_bits(a + b);
    if (op == Op::sub) return to_bits(a - b);
    if (op == Op::mul) return to_bits(a * b);
    if (op == Op::div && b != 0) return to_bits(a / b);
    if (op == Op::sqrt && a >= 0) return to_bits(std::sqrt(a));
    if (op == Op::floor) return to_bits(std::floor(a));
  } else if constexpr (sizeof(T) >= 4) {
    if (op == Op::add) return to_bits(a) + to_bits(b);
    if (op == Op::sub) return to_bits(a) - to_bits(b);
    if (op == Op::mul) return to_bits(a) * to_bits(b);
    const bool negates = std::is_signed_v<T> && b == T(-1);  // Which wraps, where C++ would overflow.
    if (op == Op::div && b != 0) return negates ? 0 - to_bits(a) : to_bits(a / b);
    if (op == Op::rem && b != 0) return negates ? 0 : to_bits(a % b);
    if (op == Op::bit_and) return to_bits(a & b);
    if (op == Op::bit_or) return to_bits(a | b);
    if (op == Op::bit_xor) return to_bits(a ^ b);
    if (op == Op::shl && count < 8 * sizeof(T)) return to_bits(a) << count;
    if (op == Op::shr && count < 8 * sizeof(T)) return to_bits(a >> count);
    if (op == Op::min) return to_bits(std::min(a, b));
    if (op == Op::max) return to_bits(std::max(a, b));
    if constexpr (std::is_same_v<T, std::uint32_t>) {
      if (op == Op::popcount) return std::popcount(a);
      if (op == Op::leading_zeros) return std::countl_zero(a);
    }
  }
  return std::nullopt;
}

std::vector<Case> cases_of(Op op, Type type, const std::vector<Bits>& rights) {
  std::vector<Case> cases;
  const std::vector<Bits> lefts = samples(type);
  with_type(type, [&]<class T>(T) {
    for (const Bits a : lefts) {
      for (const Bits b : rights) {
        if (const auto result = reference(op, from_bits<T>(a), from_bits<T>(b), b)) cases.push_back({a, b, *result});
      }
    }
    return 0;
  });
  return cases;
}

bool is_shift(Op op) { return op == Op::shl || op == Op::shr; }

TEST(Lowering, EveryOperationMatchesCpp) {
  int checked = 0;
  for (const Type type : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
    for (Op op = Op::add; op <= Op::less_equal; op = Op(int(op) + 1)) {
      SCOPED_TRACE(testing::Message() << "op " << int(op));
      const bool is_unary = op >= Op::sqrt && op <= Op::leading_zeros;
      const Type right = is_shift(op) ? Type::u32 : type;
      const Type result = op >= Op::equal ? Type::boolean : type;
      const std::vector<Case> cases = cases_of(op, type, is_unary ? std::vector<Bits>{0} : samples(right));
      if (cases.empty()) continue;
      ++checked;
      expect_cases(type, right, result, cases,
                   [&](Id a, Id b) { return ir::operation(op, result, a, is_unary ? ir::no_id : b); });
    }
  }
  EXPECT_EQ(checked, 4 * 16 + 2 + 2 * 10);
}

TEST(Lowering, ConstantOperandsMatchCpp) {
  for (const Type type : {Type::i64, Type::u64}) {
    for (const Op op : {Op::add, Op::mul, Op::div, Op::rem, Op::bit_and, Op::shl, Op::shr, Op::max}) {
      for (const Bits b : {Bits{1}, Bits{12}, Bits{32}, Bits{63}, Bits{1} << 31, Bits{1} << 32, Bits{0x100000002}}) {
        if (is_shift(op) && b > 63) continue;
        SCOPED_TRACE(testing::Message() << "op " << int(op));
        expect_cases(type, type, type, cases_of(op, type, {b}), [&](Id a, Id) {
          return ir::operation(op, type, a, ir::constant(is_shift(op) ? Type::u32 : type, b));
        });
      }
    }
  }
}

template <class To, class From>
bool is_defined(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    return std::trunc(value) >= From(std::numeric_limits<To>::min()) &&
           value < std::ldexp(1., std::numeric_limits<To>::digits);
  }
  return true;
}

TEST(Lowering, EveryCastMatchesCpp) {
  for (Type from = Type::boolean; from <= Type::f64; from = Type(int(from) + 1)) {
    for (Type to = Type::boolean; to <= Type::f64; to = Type(int(to) + 1)) {
      std::vector<Case> cases;
      for (const Bits bits : samples(from)) {
        with_type(from, [&]<class From>(From) {
          return with_type(to, [&]<class To>(To) {
            const auto value = from_bits<From>(bits);
            // NOLINTNEXTLINE(bugprone-signed-char-misuse)
            if (is_defined<To>(value)) cases.push_back({bits, 0, to_bits(static_cast<To>(value))});
            return 0;
          });
        });
      }
      expect_cases(from, from, to, cases, [&](Id a, Id) { return ir::operation(Op::cast, to, a); });
    }
  }
}

TEST(Lowering, BitCastsConstantsSelectionsAndRegistersKeepTheSign) {
  for (const Type from : integers) {
    const Type to = Type(int(from) ^ 1);  // The other signedness.
    const Bits fixed = samples(from).back();
    std::vector<Case> cases;
    for (const Bits a : samples(from)) {
      const auto widened = [&](Bits bits) {
        return with_type(to, [&]<class T>(T) { return Bits(from_bits<T>(bits)); });
      };
      cases.insert(cases.end(), {{a, 1, widened(a)}, {a, 0, widened(fixed)}});
    }
    expect_cases(from, Type::boolean, Type::i64, cases, [&](Id a, Id b) {
      const Id chosen = ir::operation(Op::select, to, b, ir::operation(Op::bit_cast, to, a), ir::constant(to, fixed));
      const ir::Place slot{ir::declare_registers(to, 3), U32(1).id(), ir::operation(Op::cast, Type::u64, b)};
      slot.access(Op::store, Type::none, chosen);
      return ir::operation(Op::cast, Type::i64, slot.access(Op::load, to));
    });
  }
}

TEST(Lowering, WideLoopsCarryAcrossTheWord) {
  std::vector<Case> cases;
  for (const Bits begin : {Bits{0}, Bits{0xFFFFFFF0}, Bits{0x1FFFFFFFF}, Bits{1} << 63}) {
    for (const Bits step : {Bits{1}, Bits{7}, Bits{0x100000001}}) {
      Bits sum = 0;
      for (Bits i = begin; i < begin + 20 * step; i += step) {
        for (Bits j = i; j < begin + 3; ++j) sum = sum * 3 + j;
        sum += i % 2 == 0 ? i : 1;
      }
      cases.push_back({begin, step, sum});
    }
  }
  expect_cases(Type::u64, Type::u64, Type::u64, cases, [](Id a, Id b) {
    const U64 begin = U64::from_id(a);
    const U64 step = U64::from_id(b);
    Var<Bits> sum = 0;
    for_(begin, begin + 20 * step, step, [&](U64 i) {
      for_(i, begin + 3, 1, [&](U64 j) { sum = sum * 3 + j; });
      if_(
          i % 2 == 0, [&] { sum += i; }, [&] { sum += 1; });
    });
    return sum.id();
  });
}

template <class T>
void expect_neighbours_unharmed() {
  std::vector<T> values(200);
  std::ranges::generate(values, [random = std::mt19937_64(1)]() mutable { return static_cast<T>(random()); });
  std::vector<T> expected = values;
  for (std::size_t i = 0; i < 64; ++i) expected[3 * i + 2] = static_cast<T>(values[3 * i + 1] ^ values[0]);
  for (const sim::Options& device : devices()) {
    Rig rig(device);
    const Buffer data = rig.upload(values);
    rig.run(4, 16, {data, data}, [](ir::Tracer& t, const Group& g) {
      const U64 at = 3 * U64(g.thread() * 4 + g.id());
      t.buffer<T>(1).from(at)[2] = cast<T>(t.buffer<T>(0).from(1)[at] ^ t.buffer<T>(0)[0]);
    });
    EXPECT_EQ(rig.download<T>(data), expected) << device.facts.name;
  }
}

TEST(Lowering, AStoreLeavesItsNeighboursToOtherThreads) {
  expect_neighbours_unharmed<std::int8_t>();
  expect_neighbours_unharmed<std::uint16_t>();
  expect_neighbours_unharmed<std::uint64_t>();
}

TEST(Lowering, APartlyWrittenWordMayBeReadButAnUnwrittenOneMayNot) {
  Rig rig("minimal");
  const Buffer bytes = rig.fresh(12);
  const Buffer out = rig.zeros(12);
  rig.run(1, 5, {bytes}, [](ir::Tracer& t, const Group& g) { t.buffer<std::uint8_t>(0)[g.thread()] = g.thread(); });
  const Body read = [](ir::Tracer& t, const Group& g) {
    words(t, 1)[g.thread()] = t.buffer<std::uint8_t>(0)[g.thread()];
  };
  EXPECT_EQ(rig.fault(1, 5, {bytes, out}, read), "");
  EXPECT_EQ(rig.download(out), (Words{0, 1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(mentions(rig.fault(1, 9, {bytes, out}, read), {"unwritten", "lower_test.cpp"}));
}

TEST(Lowering, KeepsTheArgumentsAndTheLaunchShape) {
  ir::Kernel kernel = trace(64, 32, [](ir::Tracer& t, const Group& g) {
    g.local(70)[g.thread()] = t.buffer<std::int16_t>(2)[g.subgroup().shuffle(t.scalar(4), 0)];
  });
  kernel.resident_groups = 6;
  const ir::Kernel lowered = ir::lower(kernel, {true, true});
  EXPECT_EQ((Words{lowered.group_size(), lowered.subgroup_width, lowered.buffer_count, lowered.scalar_count,
                   lowered.local_words, lowered.resident_groups}),
            (Words{64, 32, 3, 5, 70, 6}));
  EXPECT_TRUE(std::ranges::none_of(lowered.code, ir::is_atomic, &ir::Instruction::op));
}

TEST(Lowering, RefusesTheBitsOfADouble) {
  const ir::Kernel kernel =
      trace(1, 1, [](ir::Tracer& t, const Group&) { t.buffer<Bits>(0)[0] = bit_cast<Bits>(t.buffer<double>(1)[0]); });
  EXPECT_TRUE(mentions(message_of<Unsupported>([&] { ir::lower(kernel, {.wide_integers = true}); }), {"under_test"}));
}

}  // namespace
}  // namespace lanesort::test
