// The differential fuzzer: each seed is one call of any kind, compared with the references of tests/support.
//
// LANESORT_FUZZ_SEED is the first case's seed, and the others count up from it. With LANESORT_FUZZ_SECONDS, cases run
// until that much processor time has gone, and at least one does. Without it, a fixed few do.
//
// Real GPUs take a sixth of the cases, or all of them if LANESORT_TEST_DEVICES names one.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <ctime>

#include "fuzz/calls/draw.hpp"
#include "support/devices.hpp"
#include "support/scan_case.hpp"
#include "support/select_case.hpp"

namespace lanesort::fuzz {
namespace {

testing::AssertionResult try_sort(const Device& device, Setting& setting, Random& random) {
  SortCase c = draw_sort_case(setting, random);
  if (one_in(random, 8)) c.value = {DType::opaque, 1 + static_cast<std::uint32_t>(below(random, 70)), 1};
  if (c.operation == Operation::sort_by_key && c.shape.size() < 7 && one_in(random, 3)) {
    c.row = one_of(random, {Shape{0}, Shape{1}, Shape{2}, Shape{3}, Shape{4}, Shape{9}, Shape{2, 3}});
    const bool can_be_offloaded = c.strides == Strides::row_major && c.row[0] != 0;
    if (c.way == Way::offloaded && !can_be_offloaded) c.way = Way::direct;
  }
  const bool keys_alone = c.operation == Operation::sort || c.operation == Operation::sort_copy;
  const bool ties_are_alike = is_float(c.key) ? c.options.nans == Nans::by_sign && c.options.signed_zeros
                                              : is_integer(c.key) && c.options.bits == Bits{};
  c.options.stable = !keys_alone || !ties_are_alike || one_in(random, 2);
  return sorts_right(device, c);
}

testing::AssertionResult try_lexsort(const Device& device, Setting& setting, Random& random) {
  SortCase c = draw_sort_case(setting, random);
  c.operation = Operation::lexsort;
  c.options.bits = {};
  // Given keys serve every column, so they must be enough for the widest.
  c.keys = one_in(random, 4) ? draw_keys(DType::u128, setting, {}, random) : Bytes{};
  for (std::int64_t left = 1 + draw_size(5, random); left > 0; --left) {
    c.columns.push_back({any_key_type(random), one_in(random, 2)});
  }
  return sorts_right(device, c);
}

testing::AssertionResult try_searchsorted(const Device& device, Setting& setting, Random& random) {
  setting.drop_segments();
  setting.axis = -1;
  setting.algorithm = {};
  Shape needles = setting.shape;
  needles[needles.size() - 1] = 1;
  const std::int64_t rows = detail::ArrayRef{.shape = needles}.size();
  needles[needles.size() - 1] = draw_size(6000 / (rows + 1) + 2, random);
  if (needles.size() == 1 && one_in(random, 3)) needles.push_back(below(random, 4));
  const Side side = one_of(random, {Side::left, Side::right});
  return searches_right(device, draw_sort_case(setting, random), needles, side);
}

testing::AssertionResult try_scan(const Device& device, Setting& setting, Random& random) {
  ScanCase c = random_scan_case(device, setting.shape, random);
  c.axis = setting.axis;
  c.strides = setting.strides;
  c.extent = setting.extent;
  c.threads = setting.threads;
  c.way = setting.way;
  // Floats must have the bits of one tree on every device, even where they overflow or cancel. These may also be
  // subnormal, which a real GPU's driver may flush.
  if (one_in(random, 4) && !is_real_gpu(device)) c.elements = draw_keys(c.in, setting, {}, random);
  return scans_right(device, c);
}

testing::AssertionResult try_copy(const Device& device, Setting& setting, Random& random) {
  const Element element = one_in(random, 2)
                              ? element_for(any_key_type(random))
                              : Element{DType::opaque, 1 + static_cast<std::uint32_t>(below(random, 40)), 1};
  Mirror in(one_in(random, 4) ? Device() : device, element, setting.shape, setting.strides, random);
  const Strides strides = one_of(random, {Strides::row_major, Strides::column_major, Strides::scrambled});
  Mirror out(one_in(random, 4) ? Device() : device, element, setting.shape, strides, random);
  detail::copy(in.array(), out.array());
  const std::vector<std::byte*> from = in.slices(all_axes)[0];
  const std::vector<std::byte*> to = out.slices(all_axes)[0];
  for (std::size_t i = 0; i < from.size(); ++i) std::memcpy(to[i], from[i], element.bytes);
  return out.matches() << ", in a copy";
}

using Try = testing::AssertionResult (*)(const Device&, Setting&, Random&);

template <auto attempt>
testing::AssertionResult in_own_order(const Device& device, Setting& setting, Random& random) {
  return attempt(device, setting, random, {});
}

/// Each comes about as often as it has paths.
Try draw_call(Random& random) {
  const std::initializer_list<std::pair<Try, int>> weights{{try_sort, 9},
                                                           {try_lexsort, 1},
                                                           {try_searchsorted, 1},
                                                           {try_scan, 2},
                                                           {try_copy, 1},
                                                           {in_own_order<try_selection>, 5},
                                                           {in_own_order<try_merge>, 2},
                                                           {in_own_order<try_compaction>, 4},
                                                           {try_reduce, 2},
                                                           {try_take, 1},
                                                           {try_user_order, 5},
                                                           {try_user_operator, 2},
                                                           {try_user_predicate, 1},
                                                           {try_user_kernel, 1}};
  std::vector<Try> calls;
  for (const auto& [call, weight] : weights) calls.insert(calls.end(), weight, call);
  return calls[below(random, std::ssize(calls))];
}

/// Explicit settings may not fit a device. No other case has the right to fail.
bool is_fair_refusal(const Setting& setting, std::string_view message) {
  const auto has_settings = [](const auto& algorithm) {
    if constexpr (requires { algorithm.block_size; }) {
      if constexpr (requires { algorithm.digit_bits; }) {
        if (algorithm.digit_bits != 0) return true;
      }
      return algorithm.block_size != 0 || algorithm.items_per_thread != 0;
    }
    return false;
  };
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  return std::visit(has_settings, setting.algorithm) &&
         (says("bytes of local memory for these elements") || says(": block_size is "));
}

std::string how_to_repeat;  // The case that is running.

#ifdef _WIN32
constexpr int fatal_signals[] = {SIGABRT, SIGFPE, SIGILL, SIGSEGV};
void limit_time(unsigned /*seconds*/) {}  // CTest's own limit must do.
#else
constexpr int fatal_signals[] = {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
void limit_time(unsigned seconds) { alarm(seconds); }
#endif

void report_signal(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

enum class Verdict : std::uint8_t { right, refused, wrong };

using DrawTarget = Target (*)(Random&);

/// A case on a simulator or a GPU costs many of the CPU's.
DrawTarget kind_of_target(std::uint64_t seed) {
  if (!real_gpus().empty() && (seed % 6 == 3 || std::getenv("LANESORT_TEST_DEVICES") != nullptr)) return draw_gpu;
  return seed % 6 == 0 ? draw_simulator : draw_cpu;
}

Verdict run_case(std::uint64_t seed) {
  how_to_repeat = fmt::format("To repeat it: ./dev fuzz --seed {} --minutes 0 calls\n", seed);
  Random random(seed);
  const Target target = kind_of_target(seed)(random);
  Setting setting = draw_setting(target, random);
  const Try call = draw_call(random);
  std::string complaint;
  try {
    const testing::AssertionResult result = call(target.device, setting, random);
    if (result) return Verdict::right;
    complaint = result.message();
  } catch (const std::exception& error) {
    complaint = error.what();
  }
  const bool has_kernels = target.device != Device() || setting.way == Way::offloaded;
  if (has_kernels && is_fair_refusal(setting, complaint)) return Verdict::refused;
  ADD_FAILURE() << complaint << "\non " << target.description << "\nwith " << to_string(setting) << "\n"
                << how_to_repeat;
  return Verdict::wrong;
}

TEST(Calls, GiveTheBitsOfTheReference) {
  constexpr int fixed_cases = 1800;
  constexpr int most_failures = 10;
  constexpr unsigned seconds_to_hang = 600;
  const char* const given_seed = std::getenv("LANESORT_FUZZ_SEED");
  const char* const given_seconds = std::getenv("LANESORT_FUZZ_SECONDS");
  const std::uint64_t first = given_seed != nullptr ? std::stoull(given_seed) : 0;
  const auto seconds = [start = std::clock()] { return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC; };
  fmt::print(stderr, "The first seed is {}\n", first);
  for (const int signal : fatal_signals) std::signal(signal, report_signal);

  int cases = 0;
  int simulated = 0;
  int on_gpus = 0;
  int refused = 0;
  int wrong = 0;
  do {
    const std::uint64_t seed = first + cases++;
    limit_time(seconds_to_hang);
    const Verdict verdict = run_case(seed);
    simulated += kind_of_target(seed) == draw_simulator ? 1 : 0;
    on_gpus += kind_of_target(seed) == draw_gpu ? 1 : 0;
    refused += verdict == Verdict::refused ? 1 : 0;
    wrong += verdict == Verdict::wrong ? 1 : 0;
  } while (wrong < most_failures &&
           (given_seconds != nullptr ? seconds() < std::stod(given_seconds) : cases < fixed_cases));
  limit_time(0);
  how_to_repeat.clear();
  fmt::print(stderr,
             "{} cases in {:.0f} s of processor time: {} on simulators, {} on GPUs, {} with settings that did not fit; "
             "{} wrong\n",
             cases, seconds(), simulated, on_gpus, refused, wrong);
  EXPECT_LE(refused, (simulated + on_gpus) / 5 + 5) << "so many refusals may hide a fault";
}

}  // namespace
}  // namespace lanesort::fuzz
