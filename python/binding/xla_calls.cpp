// What each of JAX's primitives runs.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include <lanesort/error.hpp>

#include "xla.hpp"

namespace lanesort::python::xla {
namespace {

using composed::Steps;
using detail::ArrayRef;
using detail::Operation;

class Primitive {
 public:
  Primitive(const Request& request, Steps& steps) : request_(request), steps_(steps) {}

  void run() {
    using Method = void (Primitive::*)();
    (this->*choice<Method>("call", {{"sort", &Primitive::one_to_one<Operation::sort_copy>},
                                    {"argsort", &Primitive::one_to_one<Operation::argsort>},
                                    {"searchsorted", &Primitive::two_to_one<Operation::searchsorted>},
                                    {"take", &Primitive::two_to_one<Operation::take>},
                                    {"take_along_axis", &Primitive::two_to_one<Operation::take_along_axis>},
                                    {"merge", &Primitive::two_to_one<Operation::merge>},
                                    {"merge_with_indices", &Primitive::merge_with_indices},
                                    {"sort_by_key", &Primitive::sort_by_key},
                                    {"lexsort", &Primitive::lexsort},
                                    {"top_k", &Primitive::top_k},
                                    {"partition", &Primitive::partition},
                                    {"argpartition", &Primitive::partition},
                                    {"quantile", &Primitive::quantile},
                                    {"median", &Primitive::quantile},
                                    {"cumulative_sum", &Primitive::cumulative_sum},
                                    {"cumulative_prod", &Primitive::cumulative_prod},
                                    {"isin", &Primitive::isin},
                                    {"unique_values", &Primitive::unique},
                                    {"unique_counts", &Primitive::unique},
                                    {"unique_inverse", &Primitive::unique},
                                    {"unique_all", &Primitive::unique},
                                    {"reduce_by_key", &Primitive::reduce_by_key}}))();
  }

 private:
  [[nodiscard]] const ArrayRef& in(std::size_t i) const { return request_.operands.at(i); }
  [[nodiscard]] const ArrayRef& out(std::size_t i) const { return request_.results.at(i); }

  /// Empty if the primitive has no such option.
  [[nodiscard]] std::string_view word(std::string_view name) const {
    const auto found = request_.options.find(name);
    return found == request_.options.end() ? "" : found->second;
  }

  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view name) const {
    const std::string_view text = word(name);
    std::vector<std::int64_t> numbers;
    for (std::size_t at = 0; at < text.size(); ++at) {
      at = std::from_chars(text.data() + at, text.data() + text.size(), numbers.emplace_back()).ptr - text.data();
    }
    return numbers;
  }

  /// The value beside the option's word. If the primitive has no such option, the first.
  template <class Value>
  [[nodiscard]] Value choice(std::string_view name,
                             std::initializer_list<std::pair<std::string_view, Value>> values) const {
    const std::string_view chosen = word(name);
    for (const auto& [known, value] : values) {
      if (chosen.empty() || chosen == known) return value;
    }
    throw Unsupported(fmt::format("{} is '{}', which this version of lanesort lacks", name, chosen));
  }

  /// Counted from the first.
  [[nodiscard]] int axis() const {
    return resolve_axis(word("axis").empty() ? -1 : integers("axis")[0], in(0).shape.size());
  }

  [[nodiscard]] Segments segments() const {
    const std::size_t count = request_.operands.size();
    if (word("segments") == "2") return {in(count - 2), in(count - 1)};
    return word("segments") == "1" ? Segments(in(count - 1), std::nullopt) : Segments();
  }

  [[nodiscard]] SortOptions options() const {
    return {
        .axis = word("axis").empty() ? -1 : axis(),
        .descending = word("descending") == "1" || word("mode") == "largest",
        .stable = word("stable") != "0",
        .nans = choice<Nans>("nans", {{"last", Nans::last}, {"largest", Nans::largest}, {"by_sign", Nans::by_sign}}),
        .signed_zeros = word("signed_zeros") == "1",
        .algorithm = choice<Algorithm>(
            "algorithm", {{"auto", Auto{}}, {"bitonic", Bitonic{}}, {"merge", Merge{}}, {"radix", Radix{}}}),
        .segments = segments(),
    };
  }

  template <Operation operation>
  void one_to_one() {
    steps_.execute({.operation = operation}, {in(0), out(0)}, options());
  }

  template <Operation operation>
  void two_to_one() {
    const Side side = word("side") == "right" ? Side::right : Side::left;
    steps_.execute({.operation = operation, .side = side}, {in(0), in(1), out(0)}, options());
  }

  void merge_with_indices() {
    composed::merge_with_indices(steps_, in(0), in(1), out(0), out(1), options().descending);
  }

  void sort_by_key() {
    for (const std::size_t i : {0, 1}) steps_.copy(in(i), out(i));
    steps_.execute({.operation = Operation::sort_by_key}, {out(0), out(1)}, options());
  }

  void lexsort() {
    std::vector<Column> columns;
    for (const std::int64_t descending : integers("descending")) {
      columns.emplace_back(in(columns.size()), descending != 0);
    }
    steps_.execute({.operation = Operation::lexsort, .columns = columns}, {out(0)}, options());
  }

  void top_k() {
    const std::int64_t k = out(0).shape[resolve_axis(integers("axis").at(0), out(0).shape.size())];
    steps_.execute({.operation = Operation::top_k, .k = k, .sorted = word("sorted") != "0"}, {in(0), out(0), out(1)},
                   options());
  }

  void partition() {
    if (out(0).size() == 0) return;
    std::vector<std::int64_t> ranks = integers("kth");
    for (std::int64_t& rank : ranks) rank += rank < 0 ? in(0).shape[axis()] : 0;
    std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    composed::partition(steps_, in(0), axis(), ranks, out(0), word("call") == "argpartition");
  }

  void quantile() {
    using enum composed::QuantileMethod;
    auto method = choice<composed::QuantileMethod>(
        "method",
        {{"linear", linear}, {"lower", lower}, {"higher", higher}, {"nearest", nearest}, {"midpoint", midpoint}});
    std::vector<double> q;
    for (const std::int64_t bits : integers("q")) q.push_back(std::bit_cast<double>(bits));
    if (word("call") == "median") {
      q = {0.5};
      if (composed::interpolates(method)) method = median;
    }
    composed::quantile(steps_, in(0), q, out(0),
                       {.axes = 1U << axis(),
                        .method = method,
                        .skip_nan = word("skip_nan") == "1",
                        .q_type = word("q_type") == "float32" ? DType::f32 : DType::f64,
                        .segments = segments()});
  }

  void cumulative_sum() {
    if (out(0).element.type != DType::opaque) return one_to_one<Operation::inclusive_scan>();
    const composed::RealSums parts = composed::real_sums(in(0), out(0), segments());  // The terms are complex too.
    const SortOptions along = options();
    for (const auto& [terms, sums] : parts.scans)
      steps_.execute({.operation = Operation::inclusive_scan}, {terms, sums}, along);
  }

  void cumulative_prod() { composed::cumulative_prod(steps_, in(0), out(0), axis(), segments()); }

  void isin() { composed::isin(steps_, in(0), in(1), out(0), word("invert") == "1"); }

  void unique() {
    const bool all = word("call") == "unique_all";
    const bool has_inverse = all || word("call") == "unique_inverse";
    composed::Distinct distinct(steps_, in(0), has_inverse);
    distinct.values(out(0));
    if (all) distinct.indices(out(1));
    if (has_inverse) distinct.inverse(out(all ? 2 : 1));
    if (all || word("call") == "unique_counts") distinct.counts(request_.results.back());
  }

  /// The groups were counted when the call was traced.
  void reduce_by_key() {
    using enum detail::Reduction;
    const auto reduction = choice<detail::Reduction>("op", {{"sum", sum}, {"min", min}, {"max", max}});
    const composed::Reduced reduced = composed::reduce_by_key(steps_, in(0), in(1), out(1).element, reduction);
    steps_.copy(detail::slice(reduced.keys, 0, 0, out(0).size(), 1), out(0));
    steps_.copy(detail::slice(reduced.results, 0, 0, out(1).size(), 1), out(1));
  }

  const Request& request_;
  Steps& steps_;
};

}  // namespace

void run(const Request& request, composed::Steps& steps) { Primitive(request, steps).run(); }

}  // namespace lanesort::python::xla
